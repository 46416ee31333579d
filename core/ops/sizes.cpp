#include "ops/sizes.h"

#include <algorithm>

#include "support/checked.h"
#include "support/limits.h"

namespace circlet {

int size_sum(int64_t a, int64_t b) {
  return a == kDynamic || b == kDynamic ? kDynamic : checked_int(int64_t{checked_int(a)} + checked_int(b));
}

int size_product(int64_t a, int64_t b) {
  return a == kDynamic || b == kDynamic ? kDynamic : checked_int(checked_multiply(a, b));
}

int size_quotient(int size, int64_t divisor) {
  require(divisor > 0 && (size == kDynamic || size % divisor == 0), "the size {} is not divisible by {}",
          size, divisor);
  return size == kDynamic ? kDynamic : static_cast<int>(size / divisor);
}

int common_size(int a, int b, std::string_view what) {
  require(a == b || a == kDynamic || b == kDynamic, "its operands disagree on {}: {} or {}", what, a, b);
  return std::max(a, b);
}

Shape dynamic_shape(int64_t rank) {
  require(rank <= limits::kRank, "rank {} is past the limit of {}", rank, limits::kRank);
  return rank < 0 ? Shape::unranked() : Shape(static_cast<size_t>(rank), kDynamic);
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape without_axis(Shape shape, int axis) {
  shape.erase(shape.begin() + shape.axis(axis));
  return shape;
}

Shape with_axis(Shape shape, int64_t axis, int size) {
  const int rank = shape.rank() + 1;
  if (axis < -rank || axis >= rank) fail("the shape {} cannot get a new axis {}", to_string(shape), axis);
  shape.insert(shape.begin() + (axis < 0 ? axis + rank : axis), size);
  return shape;
}

Shape expect_shape(const Call& call, std::string_view operand, const Shape& wanted) {
  const Shape& shape = call.operand(operand).shape();
  if (!shape.agrees_with(wanted)) {
    fail("the operand '{}' has the shape {}, but needs {}", operand, to_string(shape), to_string(wanted));
  }
  return shape.refined_by(wanted);
}

std::optional<std::vector<int64_t>> known_integers(const Call& call, std::string_view operand,
                                                   int64_t count) {
  const Slot& slot = call.operand(operand);
  require(slot.count() == count || slot.count() == kDynamic, "the operand '{}' has {} values, but needs {}",
          operand, slot.count(), count);
  return slot.has_data ? std::optional(slot.integers()) : std::nullopt;
}

Shape shape_in(const Slot& sizes) {
  if (!sizes.has_data) return dynamic_shape(sizes.count());
  const Shape shape = Shape::of(sizes.integers());
  require(shape.is_static(), "the size −1 is negative");
  return shape;
}

std::vector<Shape> same_shape(const Call& call) { return {call.operand(0).shape()}; }

std::vector<Shape> broadcast_shape(const Call& call) {
  return {broadcast(call.operand(0).shape(), call.operand(1).shape())};
}

std::vector<Shape> declared_shapes(const Call& call) {
  std::vector<Shape> shapes;
  for (const Value* result : call.node->results()) shapes.push_back(result->shape());
  return shapes;
}

Element declared_element(const Call& call, int result) {
  return result < std::ssize(call.node->results()) ? call.node->result(result).type.element
                                                   : Element::FLOAT32;
}

void deliver(const Tensor& tensor, Slot& result) {
  if (tensor.type.element != result.element() || !tensor.shape().agrees_with(result.shape())) {
    fail("it gives {} where the model declares {}", to_string(tensor.type), to_string(result.type));
  }
  if (!result.shape().is_static() || bits_of(result.element()) == 0) return result.assign(tensor);
  std::ranges::copy(tensor.checked().data.span(), result.data);
}

void flatten_coordinates(std::span<const int64_t> coordinates, const Shape& shape,
                         std::span<int64_t> positions) {
  auto coordinate = coordinates.begin();
  for (int64_t& position : positions) {
    position = 0;
    for (const int size : shape) position = position * size + checked_index(*coordinate++, size);
  }
}

}  // namespace circlet
