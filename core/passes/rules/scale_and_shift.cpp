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

Rule after(std::string layer, const char* rest) { return {"fold_into_layer", layer + rest, fold_after}; }

Rule before(const char* input) {
  return {.name = "fold_into_next_layer",
          .pattern = formatted("FULLY_CONNECTED({}, #w)", input),
          .rewrite = fold_before,
          .keeps_activation = true};
}

const std::string kAnyLayer = formatted("({} | {} | {} | {})", kConv, kDepthwise, kTransposeConv, kDense);

const Pass kPasses[]{
    {"fuse_add_with_conv", "Folds a constant added to a Conv2D into its bias.", 1, {after(kConv, " + #t")}},
    {"fuse_add_with_fully_connected",
     "Folds a constant added to a FullyConnected into its bias.",
     1,
     {after(kDense, " + #t")}},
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
