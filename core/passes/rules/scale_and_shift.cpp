// A constant scale or shift beside a weighted operator goes into its weights and bias.
#include <algorithm>

#include "passes/layer.h"
#include "passes/pass.h"

namespace circlet {
namespace {

// layer(x, W, b) * s + t  =>  layer(x, W * s, b * s + t)
Rewrite fold_after(const Match& m, Builder& build) {
  Layer layer(m.node("layer"));
  for (const std::string_view name : {"s", "divisor", "t", "minus"}) {
    if (!m[name]) continue;
    std::optional<Reals> values = channel_values(*m[name], m["layer"]->shape());
    if (!values) return decline("the constant varies along another axis than the output channels");
    for (float& value : *values) value = name == "divisor" ? 1 / value : name == "minus" ? -value : value;
    name == "s" || name == "divisor" ? layer.scale_outputs(*values) : layer.shift_outputs(*values);
  }
  return layer.add_to(build);
}

// FC(x * s, W, b)  =>  FC(x, W * s, b)        FC(x + t, W, b)  =>  FC(x, W, b + W t)
Rewrite fold_before(const Match& m, Builder& build) {
  Layer layer(m.root());
  const Shape& shape = m["x"]->shape();
  const Value& constant = *(m["s"] ? m["s"] : m["t"]);
  const int depth = layer.weight_shape()[-1];
  if (shape != m.operand(0)->shape() || shape.empty()) return decline("the constant widens the input");
  // An input is cut into rows of `depth`, which may span several of its last axis.
  const std::optional<Reals> values =
      constant.shape().count() == 1 ? constant.constant().reals() : channel_values(constant, shape);
  if (!values || depth % values->size() != 0) return decline("the constant is not the same for each row");

  layer.operand("input") = m["x"];
  if (m["s"]) {
    layer.scale_inputs(*values);
  } else {
    const std::span<const float> weights = m["w"]->constant().values<float>();
    std::vector<double> sums(layer.channels());
    for (size_t i = 0; i < weights.size(); ++i)
      sums[i / depth] += double{weights[i]} * (*values)[i % values->size()];
    layer.shift_outputs({sums.begin(), sums.end()});
  }
  return layer.add_to(build);
}

// The same for a shift after an int16 FullyConnected. Its result is then no longer rounded and clamped before
// the shift, so this waits for proof that the clamp could not have mattered.
Rewrite shift_int16_bias(const Match& m, Builder& build) {
  const Node& layer = m.node("layer");
  if (m.type().element != Element::INT16 || m["x"]->type.element != Element::INT16)
    return decline("the tensors are not int16");
  const Value* bias = layer.operand("bias");
  const Quantization& grid = m["w"]->type.quantization;
  std::optional<Reals> shifts = channel_values(*m["t"], m["layer"]->shape());
  if (!shifts || (bias && !bias->is_constant()) || grid.scale.empty() || grid.blocks ||
      (grid.is_per_channel() && grid.axis != 0))
    return decline("the constant, the bias or the weights' scales do not go by output channel");
  const RealRange input = real_range(m["x"]->type);
  const RealRange between = real_range(m["layer"]->type);
  const RealRange output = real_range(m.type());
  if (between.step > 2 * output.step)
    return decline("the layer's result is rounded more coarsely than the sum");

  const Reals weights = m["w"]->constant().reals();
  const Reals old = bias ? bias->constant().reals() : Reals(shifts->size());
  const size_t depth = weights.size() / old.size();
  for (size_t c = 0; c < old.size(); ++c) {
    float reach = std::abs(old[c]);
    for (const float weight : std::span(weights).subspan(c * depth, depth))
      reach += std::abs(weight) * std::max(-input.low, input.high);
    const bool holds_low = between.low <= std::max(-reach, output.low - (*shifts)[c]);
    if (!holds_low || between.high < std::min(reach, output.high - (*shifts)[c]))
      return decline("the layer's range may clamp its result");
    (*shifts)[c] += old[c];
  }
  Type type{Element::INT64, {static_cast<int>(old.size())}};
  for (const float scale : grid.scale) type.quantization.scale.push_back(scale * input.step);
  type.quantization.zero_point.resize(grid.scale.size());
  Operation operation = layer;
  if (operation.options.flag("quantized_bias_type"))
    operation.options.set("quantized_bias_type", type.element);
  return add_like(build, m.root(), operation,
                  {m["x"], m["w"], build.constant(Tensor::from_reals(type, *shifts), "bias")});
}

Rule after(std::string layer, const char* rest) { return {"fold_into_layer", layer + rest, fold_after}; }

Rule before(const char* input) {
  return {.name = "fold_into_next_layer",
          .pattern = formatted("FULLY_CONNECTED({}, #w)", input),
          .rewrite = fold_before,
          .keeps_activation = true};
}

const std::string kAnyLayer = formatted("({} | {} | {} | {})", kConv, kDepthwise, kTransposeConv, kDense);

const Pass kPassesForScaleAndShift[]{
    {"fuse_add_with_conv", "Folds a constant added to a Conv2D into its bias.", 1, {after(kConv, " + #t")}},
    {"fuse_add_with_fully_connected",
     "Folds a constant added to a FullyConnected into its bias.",
     1,
     {after(kDense, " + #t"),
      {"shift_int16_bias", std::string(kDense) + " + #t", shift_int16_bias, Phase::kSimplify,
       Tensors::kAny}}},
    {"fuse_add_with_tconv",
     "Folds a constant added to a TransposeConv into its bias.",
     1,
     {after(kTransposeConv, " + #t")}},
    {"fuse_mul_with_conv",
     "Folds a constant factor after a Conv2D into its filter and bias.",
     1,
     {after(kConv, " * #s")}},
    {"fuse_mul_with_fullyconnected",
     "Folds a constant factor after a FullyConnected into its weights and bias.",
     1,
     {after(kDense, " * #s")}},
    {"fuse_batchnorm_with_conv",
     "Folds the Mul and Add of a batch norm into the Conv2D before them.",
     1,
     {after(kConv, " * #s + #t")}},
    {"fuse_batchnorm_with_dwconv",
     "Folds the Mul and Add of a batch norm into the DepthwiseConv2D before them.",
     1,
     {after(kDepthwise, " * #s + #t")}},
    {"fuse_batchnorm_with_tconv",
     "Folds the Mul and Add of a batch norm into the TransposeConv before them.",
     1,
     {after(kTransposeConv, " * #s + #t")}},
    {"fuse_scale_and_shift",
     "Folds any constant Mul, Div, Add or Sub into the weighted operator before it.",
     2,
     {after(kAnyLayer, " * #s"), after(kAnyLayer, " / #divisor"), after(kAnyLayer, " + #t"),
      after(kAnyLayer, " - #minus")}},
    {"fuse_add_to_fullyconnected_bias",
     "Folds a constant added to the input of a FullyConnected into its bias.",
     1,
     {before("x + #t")}},
    {"fuse_mul_to_fullyconnected_weights",
     "Folds a constant factor on the input of a FullyConnected into its weights.",
     1,
     {before("x * #s")}},
};

}  // namespace
}  // namespace circlet
