// Identities of arithmetic.
#include <algorithm>
#include <cmath>

#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

Rewrite drop_neutral(const Match& m, Builder& /*build*/) {
  return is_all(*m["c"], m.root().code() == Code::ADD ? 0 : 1) ? m["x"]
                                                               : decline("the constant is not neutral");
}

// d / (x * c)  =>  (d / c) / x        (x * c) / d  =>  x * (c / d)
Rewrite merge_factors(const Match& m, Builder& build) {
  const std::optional<float> c = only_value(*m["c"]), d = only_value(*m["d"]);
  if (!c || !d) return decline("a constant has several elements");
  const bool divides_by_x = m.operand(0) == m["d"];
  const float factor = divides_by_x ? *d / *c : *c / *d;
  if (!std::isnormal(factor)) return decline("the merged constant would underflow or overflow");
  Value* merged = build.constant(Tensor::of(broadcast(m["c"]->shape(), m["d"]->shape()), Reals{factor}));
  return divides_by_x ? build.add(Code::DIV, {merged, m["x"]}) : build.add(Code::MUL, {m["x"], merged});
}

Rewrite add_negative(const Match& m, Builder& build) {
  return build.add(Code::ADD, {m["x"], folded(build, build.add_node(Code::NEG, {m["c"]}))[0]});
}

Rewrite multiply_by_rsqrt(const Match& m, Builder& build) {
  if (m["a"]->is_constant()) return decline("the numerator is a constant");
  return build.add(Code::MUL, {m["a"], build.add(Code::RSQRT, {m["x"]})});
}

Rewrite fuse_rsqrt(const Match& m, Builder& build) {
  const Type& root = m["root"]->type;
  if (m.root().activation() != Activation::NONE) return decline("the Div has a fused activation");
  if (root.element != m.type().element ||
      (root.element != Element::FLOAT32 && root.element != Element::INT16))
    return decline("the tensors are neither float32 nor int16");
  if (root.element == Element::INT16) {
    const auto [held, needed] = std::pair(real_range(root), real_range(m["x"]->type));
    if (held.high + held.step < std::sqrt(needed.high)) return decline("the range of the Sqrt clamps it");
  }
  return build.add(Code::RSQRT, {m["x"]}, m.type().with_shape(m["x"]->shape()));
}

Rewrite merge_means(const Match& m, Builder& build) {
  const bool keeps_axes = m.root().options.flag("keep_dims");
  if (m.node("inner").options.flag("keep_dims") != keeps_axes)
    return decline("only one of the two keeps its axes");
  Axes axes = reduced_axes(m.node("inner"));
  Axes left = all_axes(m["x"]->shape().rank());
  if (!keeps_axes) std::erase_if(left, [&](int axis) { return std::ranges::contains(axes, axis); });
  for (const int axis : permuted(left, reduced_axes(m.root()))) {
    if (!std::ranges::contains(axes, axis)) axes.push_back(axis);
  }
  std::ranges::sort(axes);
  return build.add(m.root(), {m["x"], build.integers(axes)});
}

Rewrite expand_constant(const Match& m, Builder& build) {
  const Shape& shape = m["c"]->shape();
  if (!m.shape().is_static()) return decline("the shape is dynamic");
  if (shape == m.shape() || shape.rank() != m.shape().rank())
    return decline("the constant has the full shape, or a lower rank");
  std::vector<Value*> operands = m.root().operands();
  std::ranges::replace(
      operands, m["c"],
      folded(build, build.add_node(Code::BROADCAST_TO, {m["c"], build.integers(m.shape())}))[0]);
  return build.add(m.root(), operands);
}

Rewrite drop_gather_guard(const Match& m, Builder& build) {
  const Shape& shape = m["table"]->shape();
  const auto is_size = [&](const Value* constant) {
    return constant->constant().integers() == std::vector<int64_t>{shape[0]};
  };
  if (shape.axis(m.root().options.integer("axis")) != 0 || shape[0] <= 0 || !is_size(m["n"]) ||
      !is_size(m["modulus"]))
    return decline("the constants are not the size of the gathered axis, or that is not axis 0");
  return add_like(build, m.root(), m.root(), {m["table"], m["i"]});
}

const Pass kPassesForArithmetic[]{
    {"remove_unnecessary_add", "Removes an Add of zeros.", 1, {{"drop_neutral", "x + #c", drop_neutral}}},
    {"remove_unnecessary_mul", "Removes a Mul by ones.", 0, {{"drop_neutral", "x * #c", drop_neutral}}},
    {"remove_unnecessary_div", "Removes a Div by ones.", 0, {{"drop_neutral", "x / #c", drop_neutral}}},
    {"remove_unnecessary_cast",
     "Removes a Cast to the same type.",
     1,
     {{"drop_cast", "CAST(x)", pass_through, Phase::kSimplify, Tensors::kAny}}},
    {"fuse_mul_with_div",
     "Merges the constants of a Mul and the Div after it.",
     1,
     {{"merge_factors", "#d / (x * #c) | x * #c / #d", merge_factors}}},
    {"replace_sub_with_add",
     "Turns the Sub of a constant into the Add of its negative.",
     0,
     {{"add_negative", "x - #c", add_negative}}},
    {"transform_sqrt_div_to_rsqrt_mul",
     "Turns a Div by a Sqrt into a Mul by an Rsqrt.",
     1,
     {{"multiply_by_rsqrt", "a / SQRT(x)", multiply_by_rsqrt}}},
    {"fuse_rsqrt",
     "Turns 1 over a Sqrt into Rsqrt.",
     1,
     {{"fuse_rsqrt", "1 / root:SQRT(x)", fuse_rsqrt, Phase::kSimplify, Tensors::kAny}}},
    {"fuse_mean_with_mean",
     "Merges two Means in a row.",
     1,
     {{"merge_means", "MEAN(inner:MEAN(x, #a), #b)", merge_means}}},
    {"expand_broadcast_const",
     "Tiles the constant of an Add, Mul or Div to the shape of the result.",
     0,
     {{.name = "expand_constant",
       .pattern = "x + #c | x * #c | x / #c | #c / x",
       .rewrite = expand_constant,
       .phase = Phase::kFinish,
       .keeps_activation = true}}},
    {"remove_gather_guard",
     "Removes the (i + n) mod n before a Gather. Right only if every index is in 0..n−1.",
     0,
     {{"drop_gather_guard", "GATHER(table, FLOOR_MOD(i + #n, #modulus))", drop_gather_guard, Phase::kSimplify,
       Tensors::kAny}},
     Pass::Changes::kResults},
};

}  // namespace
}  // namespace circlet
