// What rules ask of constants and shapes.
#pragma once

#include "passes/rule.h"

namespace circlet {

using Reals = std::vector<float>;
// A permutation, or a set of axes in ascending order. None is negative.
using Axes = std::vector<int>;

// A tensor without elements is as good as a constant.
bool is_known(const Value* value);
bool is_dense_float(const Value* constant);
// Whether every element of a constant stands for this number.
bool is_all(const Value& constant, float number);
// Empty unless the constant has one element.
std::optional<float> only_value(const Value& constant);
bool is_finite(const Reals& reals);
// One value for each index of `axis`, if broadcasting the constant to `shape` makes it vary along no other.
std::optional<Reals> channel_values(const Value& constant, const Shape& shape, int axis = -1);

// The sizes that are not 1. Two shapes that agree in these, in order, hold their elements alike.
Shape long_axes(const Shape& shape);
// With leading sizes of 1.
Shape raised(Shape shape, int rank);
// `input` itself if it has the shape already. Declines if no Reshape can state the shape.
Rewrite reshaped(Builder& build, Value* input, const Shape& shape);

inline Rewrite pass_through(const Match& m, Builder& /*build*/) { return m["x"]; }

Axes all_axes(int rank);
// Both fail unless the node's second operand is a constant.
Axes permutation_of(const Node& transpose);
Axes reduced_axes(const Node& reduction);
Axes inverse(const Axes& permutation);
// Item i is items[permutation[i]].
template <class Items>
Items permuted(const Items& items, const Axes& permutation) {
  Items result;
  for (const int axis : permutation) {
    require(axis < std::ssize(items), "there is no axis {}", axis);
    result.push_back(items[axis]);
  }
  return result;
}

// The reals that a tensor with one scale can hold. Fails for any other tensor.
struct RealRange {
  float low;
  float high;
  float step;
};
RealRange real_range(const Type& type);

// Adds an operator whose results have inferred shapes, but are encoded like those of `model`.
const Node& add_like(Builder& build, const Node& model, Operation operation,
                     const std::vector<Value*>& operands);
// The results of an operator on constants, as constants.
std::vector<Value*> folded(Builder& build, const Node& node);

}  // namespace circlet
