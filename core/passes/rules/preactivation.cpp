// A batch norm before a Relu and a convolution:  Relu(x·γ + β) = Relu(x + β/γ)·γ  for γ > 0.
// γ then sinks into the layers below, and β/γ rises into the bias of a convolution above. Each is a small
// step that keeps all values, and takes only operators that an earlier step made.
#include <algorithm>
#include <cmath>

#include "passes/activations.h"
#include "passes/layer.h"
#include "passes/pass.h"

namespace circlet {
namespace {

constexpr std::string_view kRule = "move_batch_norm";
constexpr int kFarthest = 6;

bool has_float_weights(const Node& layer) {
  return layer.operand(1) && is_dense_float(layer.operand(1)) &&
         (!layer.operand(2) || is_dense_float(layer.operand(2)));
}

// Whether everything that reads the value can take over a factor on its channels.
bool can_sink_scale(const Value& value, int steps = kFarthest) {
  return !value.is_output() && steps > 0 && std::ranges::all_of(value.uses(), [&](const Use& use) {
    const Node& node = *use.node;
    if (use.position != 0 || !node.operand(1) || !node.operand(1)->is_constant()) return false;
    if (node.code() == Code::MEAN)
      return !std::ranges::contains(reduced_axes(node), value.shape().rank() - 1) &&
             can_sink_scale(node.result(), steps - 1);
    const bool is_layer = node.code() == Code::CONV_2D ||
                          (node.code() == Code::FULLY_CONNECTED && !node.options.flag("weights_format"));
    return is_layer && has_float_weights(node) && node.operand(1)->shape()[-1] == value.shape()[-1];
  });
}

// Whether a shift of the value's channels can reach a convolution's bias, with nobody else seeing it.
bool can_lift_shift(const Value& value, int steps = kFarthest) {
  const Node* node = value.producer();
  if (!node || steps == 0 || value.uses().size() > 1 || value.is_output() ||
      node->activation() != Activation::NONE)
    return false;
  if (node->code() == Code::CONV_2D) return has_float_weights(*node);
  const auto leads_on = [&](const Value* operand) {
    return operand && operand->shape()[-1] == value.shape()[-1] && can_lift_shift(*operand, steps - 1);
  };
  return (node->code() == Code::MAX_POOL_2D || node->code() == Code::ADD) &&
         std::ranges::any_of(node->operands(), leads_on);
}

Rewrite split(const Match& m, Builder& build) {
  const Shape& shape = m["x"]->shape();
  if (m.root().activation() != Activation::RELU || shape.rank() != 4)
    return decline("it is no batch norm with a fused Relu on an image");
  const std::optional<Reals> gamma = channel_values(*m["gamma"], shape);
  std::optional<Reals> beta = channel_values(*m["beta"], shape);
  if (!gamma || !beta) return decline("gamma or beta varies along another axis than the channels");
  std::ranges::transform(*beta, *gamma, beta->begin(), std::divides());
  if (!std::ranges::all_of(*gamma, [](float scale) { return scale > 0 && std::isnormal(scale); }) ||
      !is_finite(*beta))
    return decline("gamma is not positive");
  if (!can_sink_scale(m.root().result())) return decline("not all that reads it can take over gamma");
  Value* shifted = build.add(m.root(), {m["x"], build.constant(Tensor::list(*beta), "beta")});
  return build.add(Code::MUL, {shifted, build.constant(Tensor::list(*gamma), "gamma")});
}

Rewrite sink_scale(const Match& m, Builder& build) {
  if (m.node("scaled").made_by != kRule || m.node("scaled").operand(1) != m["gamma"])
    return decline("the Mul is no batch norm's");
  if (m.root().code() == Code::MEAN)
    return build.add(Code::MUL, {build.add(m.root(), {m["x"], m["axes"]}), m["gamma"]});
  Layer layer(m.root());
  layer.operand("input") = m["x"];
  layer.scale_inputs(m["gamma"]->constant().reals());
  return layer.add_to(build);
}

Rewrite lift_shift(const Match& m, Builder& build) {
  if (m.root().made_by != kRule || m["beta"]->shape() != Shape{m["source"]->shape()[-1]} ||
      !can_lift_shift(*m["source"]))
    return decline("it is no batch norm's shift with a convolution to go to");
  const Node& source = m.node("source");
  if (source.code() == Code::CONV_2D) {
    Layer layer(source);
    layer.shift_outputs(m["beta"]->constant().reals());
    return layer.add_to(build);
  }
  std::vector<Value*> operands = source.operands();
  const auto onward = std::ranges::find_if(operands, [&](const Value* operand) {
    return can_lift_shift(*operand, kFarthest - 1) && operand->shape()[-1] == m["source"]->shape()[-1];
  });
  *onward = build.add(Code::ADD, {*onward, m["beta"]});
  return build.add(source, operands);
}

Rewrite make_gamma_positive(const Match& m, Builder& build) {
  const Shape& shape = m["x"]->shape();
  if (m.root().activation() != Activation::RELU || shape.empty() || !channel_values(*m["gamma"], shape) ||
      !channel_values(*m["beta"], shape))
    return decline("it is no batch norm with a fused Relu");
  Reals gamma = m["gamma"]->constant().reals();
  const auto is_negative = [](float scale) { return scale < 0; };
  if (std::ranges::none_of(gamma, is_negative)) return decline("no gamma is negative");
  std::ranges::replace_if(gamma, is_negative, 1e-10F);
  Value* scaled =
      build.add(m.node("scaled"), {m["x"], build.constant(Tensor::of(m["gamma"]->shape(), gamma), "gamma")});
  return build.add(Code::ADD, {scaled, m["beta"]});
}

const char* const kBatchNorm = "scaled:(x * #gamma) + #beta";

const Pass kPassesForPreactivation[]{
    {"fuse_preactivation_batchnorm",
     "Moves a batch norm that has a Relu into the convolutions before and after it.",
     0,
     {{.name = kRule,
       .pattern = kBatchNorm,
       .rewrite = split,
       .phase = Phase::kMove,
       .keeps_activation = true},
      {.name = kRule,
       .pattern =
           formatted("CONV_2D({0}, #w) | FULLY_CONNECTED({0}, #w) | MEAN({0}, #axes)", "scaled:(x * #gamma)"),
       .rewrite = sink_scale,
       .phase = Phase::kMove,
       .may_be_shared = {"scaled"},
       .keeps_activation = true},
      {kRule, "source:(CONV_2D(x, #w) | MAX_POOL_2D(x) | x + y) + #beta", lift_shift, Phase::kMove}}},
    {"make_batchnorm_gamma_positive",
     "Replaces each negative gamma of a batch norm that has a Relu by 1e−10.",
     0,
     {{"make_gamma_positive", kBatchNorm, make_gamma_positive}},
     Pass::Changes::kResults},
};

}  // namespace
}  // namespace circlet
