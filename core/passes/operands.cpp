#include "passes/operands.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "interpreter/folding.h"

namespace circlet {
namespace {

Axes listed_axes(const Node& node) {
  Axes axes;
  for (const int64_t axis : node.operand(1)->constant().integers())
    axes.push_back(node.operand(0)->shape().axis(axis));
  return axes;
}

}  // namespace

bool is_known(const Value* value) { return value->is_constant() || value->shape().count() == 0; }

bool is_dense_float(const Value* constant) {
  return constant->is_constant() && constant->type.element == Element::FLOAT32 && !constant->type.sparsity;
}

bool is_all(const Value& constant, float number) {
  return std::ranges::all_of(constant.constant().reals(), [&](float real) { return real == number; });
}

std::optional<float> only_value(const Value& constant) {
  return constant.shape().count() == 1 ? std::optional(constant.constant().reals()[0]) : std::nullopt;
}

bool is_finite(const Reals& reals) {
  return std::ranges::all_of(reals, [](float real) { return std::isfinite(real); });
}

std::optional<Reals> channel_values(const Value& constant, const Shape& shape, int axis) {
  const int channels = shape[axis];
  const Shape own = raised(constant.shape(), shape.rank());
  const int size = own[shape.axis(axis) - shape.rank()];
  if (channels <= 0 || size != own.count() || (size != 1 && size != channels)) return std::nullopt;
  const Reals reals = constant.constant().reals();
  return size == channels ? reals : Reals(channels, reals[0]);
}

Shape long_axes(const Shape& shape) {
  Shape sizes = shape;
  std::erase(sizes, 1);
  return sizes;
}

Shape raised(Shape shape, int rank) {
  shape.insert(shape.begin(), std::max(0, rank - shape.rank()), 1);
  return shape;
}

Rewrite reshaped(Builder& build, Value* input, const Shape& shape) {
  if (std::ranges::count(shape, kDynamic) > 1) return decline("a Reshape can leave only one size open");
  if (input->shape() == shape) return input;
  if (std::ranges::contains(shape, 0)) return decline("runtimes disagree on a size of 0 in a Reshape");
  return build.reshape(input, shape);
}

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes permutation_of(const Node& transpose) { return listed_axes(transpose); }

Axes reduced_axes(const Node& reduction) {
  Axes axes = listed_axes(reduction);
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) result[permutation[axis]] = axis;
  return result;
}

RealRange real_range(const Type& type) {
  require(type.is_quantized() && type.quantization.scale.size() == 1, "a tensor does not have one scale");
  const float step = type.quantization.scale[0];
  const auto real = [&](int64_t code) {
    return step * (static_cast<float>(code) - static_cast<float>(type.quantization.zero_point_at(0)));
  };
  return {real(code_range(type.element).min), real(code_range(type.element).max), step};
}

const Node& add_like(Builder& build, const Node& model, Operation operation,
                     const std::vector<Value*>& operands) {
  const Node& node = build.add_node(std::move(operation), operands);
  for (int i = 0; i < std::ssize(node.results()); ++i)
    node.result(i).type = model.result(i).type.with_shape(node.result(i).shape());
  return node;
}

std::vector<Value*> folded(Builder& build, const Node& node) {
  std::vector<Tensor> constants(node.operands().size());
  std::vector<const Tensor*> operands;
  for (const Value* operand : node.operands()) {
    Tensor* known = operand && is_known(operand) ? &constants[operands.size()] : nullptr;
    if (known) *known = operand->is_constant() ? operand->constant() : Tensor::zeros(operand->type);
    operands.push_back(known);
  }
  std::vector<Value*> results;
  for (Tensor& result : run_operator(node, operands)) results.push_back(build.constant(std::move(result)));
  return results;
}

}  // namespace circlet
