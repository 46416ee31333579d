#include "ops/activation.h"

#include "ir/operator.h"
#include "kernels/elementwise.h"
#include "kernels/reductions.h"
#include "ops/lines.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

using kernels::Clamp;
using kernels::Unary;

// Runs function(input, output) on the floats of the only operand and the result.
Run on_floats(const Call& call, auto function) {
  return [&input = call.operand(0), &output = call.result(), function] {
    function(input.values<const float>(), output.values<float>().data());
  };
}

Run unary_run(const Call& call, Unary function) {
  return on_floats(
      call, [=](std::span<const float> x, float* y) { kernels::unary(function, x.data(), x.size(), y); });
}

Operator::Kernel unary_kernel(Unary function) {
  return [=](const Call& call) { return unary_run(call, function); };
}

Run relu_kernel(const Call& call) {
  return on_floats(call, [limits = *clamp_of(call.node->code())](std::span<const float> x, float* y) {
    kernels::clamp(x.data(), x.size(), limits, y);
  });
}

Run leaky_relu_kernel(const Call& call) {
  return on_floats(call, [alpha = call.options().real("alpha")](std::span<const float> x, float* y) {
    const int size = static_cast<int>(x.size());
    kernels::binary(kernels::Binary::kPRelu, {x.data(), 1, size}, {&alpha, 1, size, 0, 0}, {}, y);
  });
}

Run gelu_kernel(const Call& call) {
  return unary_run(call, call.options().flag("approximate") ? Unary::kGeluTanh : Unary::kGelu);
}

Run softmax_kernel(const Call& call) {
  return on_rows(call, [beta = call.options().real("beta")](std::span<const float> x, float* y) {
    kernels::softmax(x, beta, y);
  });
}

Operator activation(Opcode code, Operator::Kernel kernel, Role role = Role::kOwnRange) {
  return {.code = std::move(code),
          .operands = {"input"},
          .shape = same_shape,
          .quantization = role,
          .is_elementwise = true,
          .kernel = std::move(kernel)};
}

const Operator kActivations[] = {
    activation(Code::RELU, relu_kernel),
    activation(Code::RELU6, relu_kernel),
    activation(Code::RELU_N1_TO_1, relu_kernel),
    activation(Code::RELU_0_TO_1, relu_kernel),
    activation(Code::LEAKY_RELU, leaky_relu_kernel),
    activation(Code::ELU, unary_kernel(Unary::kElu)),
    activation(Code::GELU, gelu_kernel),
    activation(Code::HARD_SWISH, unary_kernel(Unary::kHardSwish)),
    activation(Code::LOGISTIC, unary_kernel(Unary::kLogistic), Role::kUnitRange),
    activation(Code::TANH, unary_kernel(Unary::kTanh), Role::kSignedUnitRange),
    activation(Code::EXP, unary_kernel(Unary::kExp)),
    activation(Code::SQRT, unary_kernel(Unary::kSqrt)),
    activation(Code::RSQRT, unary_kernel(Unary::kRsqrt)),
    activation(Opcode::custom("Erf"), unary_kernel(Unary::kErf), Role::kStaysFloat),
};

const Operator kSoftmax{
    .code = Code::SOFTMAX,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kProbabilities,
    .kernel = softmax_kernel,
};

const Operator kLogSoftmax{
    .code = Code::LOG_SOFTMAX,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kLogProbabilities,
    .kernel = [](const Call& call) { return on_rows(call, kernels::log_softmax); },
};

}  // namespace

std::optional<Clamp> clamp_of(Activation activation) {
  switch (activation) {
    case Activation::NONE:
      return Clamp{};
    case Activation::RELU:
      return clamp_of(Code::RELU);
    case Activation::RELU6:
      return clamp_of(Code::RELU6);
    case Activation::RELU_N1_TO_1:
      return clamp_of(Code::RELU_N1_TO_1);
    default:
      return std::nullopt;
  }
}

std::optional<Clamp> clamp_of(Code code) {
  switch (code) {
    case Code::RELU:
      return Clamp{.min = 0};
    case Code::RELU6:
      return Clamp{0, 6};
    case Code::RELU_N1_TO_1:
      return Clamp{-1, 1};
    case Code::RELU_0_TO_1:
      return Clamp{0, 1};
    default:
      return std::nullopt;
  }
}

Run with_activation(const Call& call, Run run) {
  const Activation activation = call.node->activation();
  if (activation == Activation::NONE) return run;
  const std::optional<Clamp> limits = clamp_of(activation);
  require(limits || activation == Activation::TANH, "Circlet cannot run its fused activation");
  return [run = std::move(run), &result = call.result(), limits] {
    run();
    const std::span<float> y = result.values<float>();
    limits ? kernels::clamp(y.data(), y.size(), *limits, y.data())
           : kernels::unary(Unary::kTanh, y.data(), y.size(), y.data());
  };
}

Run with_activation(const Call& call, const std::function<Run(Clamp)>& prepare) {
  const std::optional<Clamp> limits = clamp_of(call.node->activation());
  return limits ? prepare(*limits) : with_activation(call, prepare({}));
}

}  // namespace circlet
