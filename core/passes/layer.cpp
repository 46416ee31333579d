#include "passes/layer.h"

#include "ir/operator.h"

namespace circlet {
namespace {

void scale_along(Reals& reals, const Shape& shape, int axis, const Reals& scales) {
  const int64_t run = shape.count(shape.axis(axis) + 1, shape.rank());
  for (auto real = reals.begin(); real != reals.end();) {
    for (const float scale : scales) {
      for (int64_t i = 0; i < run; ++i) *real++ *= scale;
    }
  }
}

Value* add_constant(Builder& build, Shape shape, Reals reals, std::string_view name) {
  require(is_finite(reals), "the new {} would not be finite", name);
  return build.constant(Tensor::of(std::move(shape), std::move(reals)), name);
}

}  // namespace

Layer::Layer(const Node& node)
    : operation(node),
      type(node.result().type),
      operands_(node.operands()),
      channel_axis_(definition_of(node).operand_at(1).channel_axis) {
  const Value* bias = node.operand("bias");
  require(!bias || is_dense_float(bias), "the bias is computed, or is not dense float32");
}

Value*& Layer::operand(std::string_view name) {
  const size_t position = definition_of(operation).position_of(name);
  operands_.resize(std::max(operands_.size(), position + 1));
  return operands_[position];
}

Reals& Layer::weights() { return weights_ ? *weights_ : weights_.emplace(operands_[1]->constant().reals()); }

Reals& Layer::bias() {
  if (!bias_) bias_ = operand("bias") ? operand("bias")->constant().reals() : Reals(channels());
  return *bias_;
}

void Layer::scale_outputs(const Reals& scales) {
  scale_along(weights(), weight_shape(), channel_axis_, scales);
  if (bias_ || operand("bias")) scale_along(bias(), {channels()}, 0, scales);
}

void Layer::shift_outputs(const Reals& shifts) {
  Reals& sums = bias();
  for (size_t channel = 0; channel < sums.size(); ++channel) sums[channel] += shifts[channel % shifts.size()];
}

void Layer::scale_inputs(const Reals& scales) { scale_along(weights(), weight_shape(), -1, scales); }

void Layer::keep_outputs(Builder& build, int first, int count) {
  const size_t all = channels();
  for (const std::string_view name : {"filter", "bias"}) {
    if (!operand(name)) continue;
    Tensor rows = operand(name)->constant();
    const size_t row = rows.data.size() / all;
    rows.type.shape = name == "bias" ? Shape{count} : rows.shape();
    rows.type.shape[0] = count;
    rows.data = rows.data.slice(first * row, count * row);
    operand(name) = build.constant(std::move(rows), name);
  }
}

Value* Layer::add_to(Builder& build) {
  if (bias_) operand("bias") = add_constant(build, {channels()}, *std::move(bias_), "bias");
  if (weights_) operands_[1] = add_constant(build, weight_shape(), *std::move(weights_), "weights");
  return build.add(operation, operands_, type);
}

}  // namespace circlet
