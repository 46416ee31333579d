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

bool is_dense_float(const Value* constant) {
  return constant->is_constant() && constant->type.element == Element::FLOAT32 && !constant->type.sparsity;
}

bool is_all(const Value& constant, float number) {
  return std::ranges::all_of(constant.constant().reals(), [&](float real) { return real == number; });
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

std::vector<Value*> folded(Builder& build, const Node& node) {
  std::vector<Tensor> constants(node.operands().size());
  std::vector<const Tensor*> operands;
  for (const Value* operand : node.operands()) {
    const bool has_data = operand && operand->is_constant();
    operands.push_back(has_data ? &(constants[operands.size()] = operand->constant()) : nullptr);
  }
  std::vector<Value*> results;
  for (Tensor& result : run_operator(node, operands)) results.push_back(build.constant(std::move(result)));
  return results;
}

}  // namespace circlet
