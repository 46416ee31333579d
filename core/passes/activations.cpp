#include "passes/activations.h"

#include <algorithm>

namespace circlet {
namespace {

struct Clamp {
  Activation fused;
  Code alone;
};

constexpr std::array<Clamp, 3> kClamps{{{Activation::RELU, Code::RELU},
                                        {Activation::RELU6, Code::RELU6},
                                        {Activation::RELU_N1_TO_1, Code::RELU_N1_TO_1}}};

}  // namespace

bool is_clamp(Activation activation) { return std::ranges::contains(kClamps, activation, &Clamp::fused); }

Activation fused_form_of(Code code) {
  const auto found = std::ranges::find(kClamps, code, &Clamp::alone);
  return found == kClamps.end() ? Activation::NONE : found->fused;
}

// Not Concatenation, TransposeConv or L2Normalization, whose field some runtimes ignore or refuse, and not
// the recurrent operators, where it acts inside the cell.
bool can_fuse_clamp(const Operation& operation) {
  constexpr std::array kFusing{Code::ADD,        Code::SUB,           Code::MUL,
                               Code::DIV,        Code::CONV_2D,       Code::DEPTHWISE_CONV_2D,
                               Code::CONV_3D,    Code::MAX_POOL_2D,   Code::AVERAGE_POOL_2D,
                               Code::L2_POOL_2D, Code::INSTANCE_NORM, Code::FULLY_CONNECTED};
  return std::ranges::contains(kFusing, operation.code());
}

Operation with_activation(Operation operation, Activation activation) {
  operation.options.set("fused_activation_function", activation);
  return operation;
}

Value* add_activation(Builder& build, Value* input, Activation activation) {
  if (activation == Activation::NONE) return input;
  if (activation == Activation::TANH) return build.add(Code::TANH, {input});
  require(is_clamp(activation), "no operator computes its activation");
  return build.add(std::ranges::find(kClamps, activation, &Clamp::fused)->alone, {input});
}

}  // namespace circlet
