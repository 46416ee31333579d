// Arrays, their orders of axes, and arithmetic on them.
#include "formats/onnx/array.h"

#include <algorithm>
#include <cmath>

#include "ir/operator.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

constexpr Code kRearrangements[]{Code::RESHAPE, Code::TRANSPOSE, Code::STRIDED_SLICE, Code::GATHER,
                                 Code::GATHER_ND};
constexpr Code kSearches[]{Code::WHERE, Code::ARG_MAX, Code::ARG_MIN};

// Axes of size 1 can stand anywhere, so only the order of the others matters.
Axes long_axes_in(const Axes& order, const Sizes& sizes) {
  Axes axes;
  std::ranges::copy_if(order, std::back_inserter(axes), [&](int axis) { return sizes[axis] != 1; });
  return axes;
}

bool is_plain(Array x) { return std::ranges::is_sorted(x.order()); }

// A constant of the shape [1, 1, 1, C] is known to the passes and to runtimes as a vector.
Value* without_leading_ones(Array x) {
  Shape shape = x.value()->shape();
  shape.erase(shape.begin(), std::ranges::find_if(shape, [](int size) { return size != 1; }));
  return x.emitter().reshape(x.value(), {shape.begin(), shape.end()});
}

Array broadcasting(Code code, Arrays operands) {
  const int rank = std::ranges::max(operands, {}, &Array::rank).rank();
  Sizes sizes;
  for (int axis = -rank; axis < 0; ++axis) sizes.push_back(broadcast_size(operands, axis));

  std::vector<Value*> values;
  Axes order = all_axes(rank);
  if (std::ranges::all_of(operands, is_plain)) {
    for (const Array operand : operands) values.push_back(operand.value());
  } else {
    const bool folds = std::ranges::all_of(operands, &Array::is_constant);
    for (Array& operand : operands) operand = raised(operand, rank);
    for (const Array operand : arranged_alike(operands)) {
      values.push_back(operand.is_constant() && !folds ? without_leading_ones(operand) : operand.value());
      order = operand.order();
    }
  }
  return {operands[0].emitter(), operands[0].emitter().add(code, values), order, sizes};
}

// Sizes, and indices that were found a few moves ago.
bool fits_32_bits(Array x) {
  const Value* value = x.value();
  for (int moves = 0; moves < 8 && value->producer() && !x.emitter().is_made_of_sizes(value); ++moves) {
    const Node& node = *value->producer();
    if (node.code() == Code::CAST) return node.operand(0)->type.element == Element::INT32;
    if (!std::ranges::contains(kRearrangements, node.code()))
      return std::ranges::contains(kSearches, node.code());
    value = node.operand(0);
  }
  return x.emitter().is_made_of_sizes(value);
}

// TFLite takes narrow integers for quantized codes, and cannot divide int64.
Element element_to_compute_in(Code code, const Arrays& pair) {
  const Element element = pair[0].element();
  if (element == Element::UINT32) return Element::INT64;
  const bool divides =
      code == Code::DIV && element == Element::INT64 && std::ranges::all_of(pair, fits_32_bits);
  return divides || (is_integer(element) && bits_of(element) < 32) ? Element::INT32 : element;
}

Arrays of_one_type(Term x, Term y) {
  const Array like = x.array ? x.array : y.array;
  Arrays pair;
  for (const Term& term : {x, y})
    pair.push_back(term.array ? term.array : number(like.emitter(), term.number, like.element()));
  require(pair[0].element() == pair[1].element(), "it mixes {} and {}", name_of(pair[0].element()),
          name_of(pair[1].element()));
  return pair;
}

}  // namespace

Array::Array(Emitter& emitter, Value* value, Axes order, Sizes sizes, const Array* unreshaped) {
  require(value->shape().is_ranked() && value->shape().rank() == std::ssize(order),
          "the number of axes of its result is not fixed");
  sizes.resize(order.size(), kDynamic);
  for (int stored = 0; stored < std::ssize(order); ++stored) {
    Size& size = sizes[order[stored]];
    if (size == kDynamic || value->shape()[stored] != kDynamic) {
      size = Size::axis_of(value, stored);
    } else if (size.is_known() && value->producer() && value->producer()->opcode.is_circle()) {
      value->type.shape[stored] = checked_int(size.number);
    }
  }
  emitter.workspace.count_step();
  record_ = &emitter.workspace.arrays.emplace_back(&emitter, value, std::move(order), std::move(sizes),
                                                   unreshaped ? unreshaped->record_ : nullptr);
}

bool Array::is(float number) const {
  if (!is_constant()) return false;
  emitter().workspace.count_step(value()->shape().count());
  return is_all(*value(), number);
}

Shape Array::shape() const {
  Shape shape;
  for (const Size& size : sizes())
    shape.push_back(size.is_known() ? static_cast<int>(size.number) : kDynamic);
  return shape;
}

int Array::axis(int64_t axis) const { return shape().axis(axis); }

int Array::fixed_size(int64_t axis) const {
  require(size(axis).is_known(), "axis {} of {} must have a fixed size; give one to the symbolic dimensions",
          axis, to_string(shape()));
  return static_cast<int>(size(axis).number);
}

int Array::stored_axis(int64_t axis) const { return inverse(order())[this->axis(axis)]; }

Array Array::arranged(const Axes& wanted) const {
  if (wanted == order()) return *this;
  Value* result =
      long_axes_in(wanted, sizes()) == long_axes_in(order(), sizes())
          ? emitter().reshape(value(), permuted(sizes(), wanted))
          : emitter().add(Code::TRANSPOSE, {value(), emitter().integers(permuted(inverse(order()), wanted))});
  return {emitter(), result, wanted, sizes()};
}

Array Array::with_last(int64_t axis) const {
  Axes wanted = order();
  std::erase(wanted, this->axis(axis));
  wanted.push_back(this->axis(axis));
  return arranged(wanted);
}

Array Array::with(Value* result, const Axes& resized) const {
  Sizes kept = sizes();
  for (const int changed : resized) kept[axis(changed)] = kDynamic;
  return {emitter(), result, order(), kept};
}

Array Array::inside(Emitter& inner) const {
  return &inner == &emitter() ? *this : Array(inner, inner.capture(value(), emitter()), order());
}

Tensor Array::constant(std::string_view what) const {
  const Value* plain_value = plain();
  require(plain_value->is_constant(), "'{}' must be a constant", what);
  emitter().workspace.count_step(plain_value->shape().count());
  return plain_value->constant();
}

Array constant(Emitter& emitter, Tensor tensor) { return {emitter, emitter.constant(std::move(tensor))}; }

Array number(Emitter& emitter, double value, Element element) {
  if (element == Element::FLOAT32) return constant(emitter, Tensor::scalar(static_cast<float>(value)));
  require(value == std::trunc(value) && std::abs(value) < 0x1p53, "it needs float32, not {}",
          name_of(element));
  return constant(emitter, Tensor::from_integers({element}, std::array{static_cast<int64_t>(value)}));
}

Array vector_of(Emitter& emitter, const Sizes& sizes) { return {emitter, emitter.vector_of(sizes)}; }

Array scalar(Emitter& emitter, const Size& size) { return reshape(vector_of(emitter, {size}), {}); }

Array real_scalar(Emitter& emitter, const Size& size) {
  return cast(scalar(emitter, size), Element::FLOAT32);
}

Array indices_below(Emitter& emitter, const Size& count) {
  const std::vector operands{scalar(emitter, 0).value(), scalar(emitter, count).value(),
                             scalar(emitter, 1).value()};
  return {emitter, emitter.add(Code::RANGE, operands), {0}, {count}};
}

Size product(Emitter& emitter, std::span<const Size> sizes) {
  int64_t known = 1;
  Array unknown;
  for (const Size& size : sizes) {
    if (size.is_known()) {
      known = checked_multiply(known, size.number);
    } else {
      unknown = unknown ? unknown * vector_of(emitter, {size}) : vector_of(emitter, {size});
    }
  }
  if (!unknown) return known;
  return (known == 1 ? unknown : unknown * checked_int(known)).elements()[0];
}

Size broadcast_size(const Arrays& arrays, int negative_axis) {
  Size common = 1;
  for (const Array array : arrays) {
    if (array.rank() < -negative_axis || array.size(negative_axis) == 1) continue;
    const Size& size = array.size(negative_axis);
    if (size.is_known()) return size;
    common = common == 1 || common == size ? size : Size(kDynamic);
  }
  return common;
}

// Constants are rearranged for nothing, and small arrays for little. An order other than ONNX's comes from a
// convolution, and the next one will want it again.
Arrays arranged_alike(Arrays arrays) {
  const auto importance = [](Array x) {
    const Axes axes = long_axes_in(x.order(), x.sizes());
    return std::tuple(!x.is_constant(), axes.size(), !std::ranges::is_sorted(axes));
  };
  const Array lead = std::ranges::max(arrays, {}, importance);
  for (Array& array : arrays) {
    require(array.rank() == lead.rank(), "the shapes {} and {} do not fit", to_string(lead.shape()),
            to_string(array.shape()));
    array = array.arranged(lead.order());
  }
  return arrays;
}

Array reals(Array x) {
  require(x.element() == Element::FLOAT32, "it needs float32, not {}", name_of(x.element()));
  return x;
}

Array apply(const Operation& operation, Array x) {
  // TFLite has neither for all types of integers.
  if (is_integer(x.element()) && operation.code() == Code::NEG) return 0 - x;
  if (is_integer(x.element()) && operation.code() == Code::ABS) return where(x < 0, 0 - x, x);
  if (operation.code() != Code::SIGN && operation.code() != Code::LOGICAL_NOT) reals(x);
  return x.with(x.emitter().add(operation, {x.value()}));
}

Array apply(Code code, Term x, Term y) {
  const bool scales = code == Code::MUL || code == Code::DIV, shifts = code == Code::ADD || code == Code::SUB;
  if (!y.array && ((scales && y.number == 1) || (shifts && y.number == 0))) return x.array;
  const Arrays pair = of_one_type(x, y);
  const Element given = pair[0].element(), working = element_to_compute_in(code, pair);
  const Array result = broadcasting(code, {cast(pair[0], working), cast(pair[1], working)});
  return result.element() == working ? cast(result, given) : result;
}

Array where(Array condition, Term x, Term y) {
  require(condition.element() == Element::BOOL, "the condition is {}, not bool",
          name_of(condition.element()));
  const Arrays pair = of_one_type(x.array || y.array ? x : number(condition.emitter(), x.number), y);
  return broadcasting(Code::SELECT_V2, {condition, pair[0], pair[1]});
}

Array cast(Array x, Element element) { return x.with(x.emitter().cast(x.value(), element)); }

}  // namespace circlet::onnx
