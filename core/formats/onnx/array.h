// The terms in which ONNX's operators are written: tensors with ONNX's axes, and NumPy-like operations.
#pragma once

#include "formats/onnx/emitter.h"

namespace circlet::onnx {

// A tensor of the ONNX model. The value that holds it may have the axes in another order, so transposing is
// free, and a Transpose operator appears only where some operator needs a certain order.
// It is an immutable handle, and false if it stands for an omitted input.
class Array {
 public:
  Array() = default;
  Array(Emitter& emitter, Value* value) : Array(emitter, value, all_axes(value->shape().rank())) {}
  // Axis i of the value is the array's axis order[i]. `sizes` adds to what the value's shape says; −1 adds
  // nothing.
  Array(Emitter& emitter, Value* value, Axes order, Sizes sizes = {}, const Array* unreshaped = nullptr);

  explicit operator bool() const { return record_ != nullptr; }
  Emitter& emitter() const { return *record_->emitter; }
  Value* value() const { return record_->value; }
  const Axes& order() const { return record_->order; }
  const Sizes& sizes() const { return record_->sizes; }

  // The array that this one is a reshape of; false if there is none.
  Array unreshaped() const { return Array(record_->unreshaped); }

  int rank() const { return static_cast<int>(order().size()); }
  Element element() const { return value()->type.element; }
  bool is_constant() const { return value()->is_constant(); }
  // Whether it is a constant, all of whose elements are this number.
  bool is(float number) const;
  Shape shape() const;
  // The non-negative form of an axis; fails if there is no such axis.
  int axis(int64_t axis) const;
  const Size& size(int64_t axis) const { return sizes()[this->axis(axis)]; }
  // Fails if the size is dynamic.
  int fixed_size(int64_t axis) const;
  // Which axis of the value holds this one.
  int stored_axis(int64_t axis) const;

  // The same array, in a value with this order of axes.
  Array arranged(const Axes& wanted) const;
  Array with_last(int64_t axis) const;
  // A value with the axes in ONNX's order.
  Value* plain() const { return arranged(all_axes(rank())).value(); }
  // The result of an operator on value() that keeps the axes, and the sizes of all but those `resized`.
  Array with(Value* result, const Axes& resized = {}) const;
  // The same array, for use in a branch or a loop.
  Array inside(Emitter& inner) const;

  // Of a short list of integers.
  Sizes elements() const { return emitter().elements_of(plain()); }
  // Fails, naming `what`, unless the array is a constant.
  Tensor constant(std::string_view what) const;

 private:
  explicit Array(const ArrayRecord* record) : record_(record) {}

  const ArrayRecord* record_ = nullptr;
};

using Arrays = std::vector<Array>;

// Making arrays. Sizes are int32.
Array constant(Emitter& emitter, Tensor tensor);
Array number(Emitter& emitter, double value, Element element = Element::FLOAT32);
Array scalar(Emitter& emitter, const Size& size);
Array real_scalar(Emitter& emitter, const Size& size);
Array vector_of(Emitter& emitter, const Sizes& sizes);
// 0, 1, … count − 1.
Array indices_below(Emitter& emitter, const Size& count);
Size product(Emitter& emitter, std::span<const Size> sizes);

// Element by element, with broadcasting. A number takes the element type of the array beside it.
struct Term {
  Term(Array array) : array(array) {}
  Term(double number) : number(number) {}

  Array array;
  double number = 0;
};

Array apply(const Operation& operation, Array x);
Array apply(Code code, Term x, Term y);
inline Array operator+(Term x, Term y) { return apply(Code::ADD, x, y); }
inline Array operator-(Term x, Term y) { return apply(Code::SUB, x, y); }
inline Array operator*(Term x, Term y) { return apply(Code::MUL, x, y); }
inline Array operator/(Term x, Term y) { return apply(Code::DIV, x, y); }
inline Array operator<(Term x, Term y) { return apply(Code::LESS, x, y); }
inline Array operator>(Term x, Term y) { return apply(Code::GREATER, x, y); }
inline Array maximum(Term x, Term y) { return apply(Code::MAXIMUM, x, y); }
inline Array minimum(Term x, Term y) { return apply(Code::MINIMUM, x, y); }
inline Array clamp(Array x, Term low, Term high) { return minimum(maximum(x, low), high); }
Array where(Array condition, Term x, Term y);
Array cast(Array x, Element element);
// Fails unless the array is float32.
Array reals(Array x);

// The size that arrays broadcast to along an axis, counted from the end; −1 if that is not known.
Size broadcast_size(const Arrays& arrays, int negative_axis);
// Arrays of one rank, in the order of axes that the most important of them has.
Arrays arranged_alike(Arrays arrays);

// Shapes.
Array transpose(Array x, const Axes& permutation);
Array move_axis(Array x, int64_t from, int64_t to);
// One size may be −1.
Array reshape(Array x, Sizes sizes);
// Puts `sizes` in place of the axes in [first, end).
Array reshape(Array x, int first, int end, const Sizes& sizes);
// Makes one axis of those in [first, end).
Array merge_axes(Array x, int first, int end);
Array unsqueeze(Array x, int64_t axis);
Array squeeze(Array x, int64_t axis);
// With leading axes of size 1.
Array raised(Array x, int rank);
// A vector that broadcasts along one axis of an array of this rank.
Array along(Array vector, int axis, int rank);
// NumPy's broadcasting, in both directions.
Array expand(Array x, const Sizes& sizes);

// Parts and wholes.
struct Range {
  int64_t axis;
  Size begin;
  Size end = INT64_MAX;
  int64_t step = 1;
};

// As in Python, but a start before the first element is the first element, whatever the step.
Array slice(Array x, const std::vector<Range>& ranges);
// Drops the axis.
Array pick(Array x, int64_t axis, int64_t index);
// One size may be −1.
Arrays split(Array x, int64_t axis, const Sizes& sizes);
Array concat(Arrays pieces, int64_t axis);
Array stack(Arrays pieces, int64_t axis);
// No index may be negative.
Array gather(Array x, int64_t axis, Array indices);
// Lists [before, after] for each axis. Without a value, it pads zeros.
Array pad(Array x, const Sizes& amounts, Array value = {}, Operation operation = Code::PAD);

// Along axes.
Array reduce(Code code, Array x, const Axes& axes, bool keeps_axes = true);
Array softmax(Array x, int64_t axis, Code code = Code::SOFTMAX);
// NumPy's.
Array matmul(Array a, Array b);

}  // namespace circlet::onnx
