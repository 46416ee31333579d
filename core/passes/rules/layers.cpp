// Weighted operators merge with each other, or stand in for other operators.
#include <algorithm>

#include "passes/layer.h"
#include "passes/layout.h"
#include "passes/pass.h"

namespace circlet {
namespace {

// FC(x, W, b) + FC(x, V, c)  =>  FC(x, W + V, b + c)
Rewrite add_layers(const Match& m, Builder& build) {
  Layer sum(m.node("a"));
  Layer other(m.node("b"));
  if (m["a"]->shape() != m["b"]->shape() || sum.weight_shape() != other.weight_shape())
    return decline("the shapes differ");
  std::ranges::transform(sum.weights(), other.weights(), sum.weights().begin(), std::plus());
  if (other.operand("bias")) sum.shift_outputs(other.bias());
  return sum.add_to(build);
}

Rewrite as_depthwise(const Match& m, Builder& build) {
  const Shape& shape = m["x"]->shape();
  if (shape.rank() != 4) return decline("the input is not of rank 4");
  const std::optional<Reals> scale = channel_values(*m["s"], shape);
  const std::optional<Reals> shift = channel_values(*m["t"], shape);
  if (!scale || !shift) return decline("a constant does not have one value for each channel of the input");
  return build.add({Code::DEPTHWISE_CONV_2D, {{"padding", Padding::VALID}}},
                   {m["x"], build.constant(Tensor::of({1, 1, 1, shape[3]}, *scale), "weights"),
                    build.constant(Tensor::list(*shift), "bias")});
}

bool swaps_last_axes(const Node& transpose) {
  Axes axes = permutation_of(transpose);
  if (axes.size() < 2) return false;
  std::swap(axes.back(), axes[axes.size() - 2]);
  return std::ranges::is_sorted(axes);
}

bool is_constant_or_transposed_one(const Value* value) {
  const Node* producer = value->producer();
  return (producer && producer->code() == Code::TRANSPOSE && producer->operand(0) ? producer->operand(0)
                                                                                  : value)
      ->is_constant();
}

// FC(x, w, b)  =>  x · wᵀ + b. The pattern offers each Transpose first as a part of the match, then not.
Rewrite as_batch_matmul(const Match& m, Builder& build) {
  if (is_constant_or_transposed_one(m.operand(1))) return decline("the weights are constant");
  if (m["x"]->is_constant())
    return decline("ONE's runtime refuses a BatchMatMul whose left operand is constant");
  Value* bias = m.operand(2);
  for (const Value* operand : {m["x"], m["w"], bias}) {
    if (operand && operand->type.element != Element::FLOAT32) return decline("an operand is not float32");
  }
  const Shape& input = m.operand(0)->shape();
  const int depth = m.operand(1)->shape()[1];
  const bool keeps_axes = m.root().options.flag("keep_num_dims");
  const bool has_rows =
      input.rank() >= 2 && (keeps_axes || (input.rank() == 2 && depth != kDynamic && input[1] == depth));
  if ((m["tx"] && !(has_rows && swaps_last_axes(m.node("tx")))) ||
      (m["tw"] && !swaps_last_axes(m.node("tw"))))
    return decline("a Transpose does more than swap the last two axes");
  if ((!has_rows && depth <= 0) || (has_rows && input.rank() > 5))
    return decline("a BatchMatMul cannot take the shape of the input");

  Value* rows = has_rows ? m["x"] : build.reshape(m["x"], {kDynamic, depth});
  Value* product = build.add(
      {Code::BATCH_MATMUL, {{"adjoint_lhs", m["tx"] != nullptr}, {"adjoint_rhs", m["tw"] == nullptr}}},
      {rows, m["w"]});
  if (keeps_axes && !has_rows) product = build.reshape(product, m.shape());
  const bool adds_nothing = !bias || (bias->is_constant() && is_all(*bias, 0));
  return adds_nothing ? product : build.add(Code::ADD, {product, bias});
}

const Pass kPassesForLayers[]{
    {"fuse_horizontal_fc_layers",
     "Turns the sum of two FullyConnected operators on one input into one.",
     1,
     {{"add_layers", "a:FULLY_CONNECTED(x, #w) + b:FULLY_CONNECTED(x, #v)", add_layers}}},
    {"replace_cw_mul_add_with_depthwise_conv",
     "Turns a Mul and an Add with one constant a channel into a 1×1 DepthwiseConv2D.",
     0,
     {{"as_depthwise", "x * #s + #t", as_depthwise, Phase::kMove}}},
    {"replace_non_const_fc_with_batch_matmul",
     "Turns a FullyConnected with computed weights into BatchMatMul.",
     1,
     {{"as_batch_matmul", "FULLY_CONNECTED(tx:TRANSPOSE(x, #p) | x, tw:TRANSPOSE(w, #q) | w)",
       as_batch_matmul}}},
};

}  // namespace
}  // namespace circlet
