// What shape rules are made of. A size may be kDynamic throughout.
#pragma once

#include "ir/operator.h"

namespace circlet {

int size_sum(int64_t a, int64_t b);
int size_product(int64_t a, int64_t b);
// Fails unless the division is exact.
int size_quotient(int size, int64_t divisor);
// The one size that two stand for; fails, naming `what`, if they differ.
int common_size(int a, int b, std::string_view what);

// Nothing but the rank is known, or not even that.
Shape dynamic_shape(int64_t rank);
Shape joined(Shape front, const Shape& back);
Shape without_axis(Shape shape, int axis);
// A negative axis counts from the end of the new shape.
Shape with_axis(Shape shape, int64_t axis, int size);

// The named operand's shape. Fails unless it agrees with `wanted`, and takes unknown sizes from there.
Shape expect_shape(const Call& call, std::string_view operand, const Shape& wanted);
inline Shape expect_rank(const Call& call, std::string_view operand, int rank) {
  const Shape& shape = call.operand(operand).shape();
  return shape.is_ranked() && shape.rank() == rank ? shape : expect_shape(call, operand, dynamic_shape(rank));
}
// The integers of a parameter that must have `count` of them; empty until they are computed.
std::optional<std::vector<int64_t>> known_integers(const Call& call, std::string_view operand, int64_t count);
// The shape that a vector of sizes describes.
Shape shape_in(const Slot& sizes);

// The rules of operators whose result is shaped like the first operand, or like the first two broadcast.
std::vector<Shape> same_shape(const Call& call);
std::vector<Shape> broadcast_shape(const Call& call);
// The shapes that the model gives the results, for operators that have no better rule.
std::vector<Shape> declared_shapes(const Call& call);
// The same for their element types.
Element declared_element(const Call& call, int result);
// Makes a tensor the result. Fails if other steps were planned for another shape.
void deliver(const Tensor& tensor, Slot& result);

// Fails unless `index` is in [0, size).
inline int64_t checked_index(int64_t index, int64_t size) {
  require(index >= 0 && index < size, "the index {} is outside 0..{}", index, size - 1);
  return index;
}

// The row-major position in `shape` of each group of coordinates. Fails if one lies outside.
void flatten_coordinates(std::span<const int64_t> coordinates, const Shape& shape,
                         std::span<int64_t> positions);

// The element rule of an operator whose results always have one type.
template <Element kElement>
Element always(const Call& /*call*/, int /*result*/) {
  return kElement;
}

}  // namespace circlet
