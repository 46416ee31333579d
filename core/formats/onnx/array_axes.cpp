// Operations along some axes of an array, wherever those are stored.
#include <algorithm>

#include "canonical/dialect.h"
#include "formats/onnx/array.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

// The array whose value has `count` axes where x had `axis`.
Array with_axis_replaced(Array x, Value* result, int axis, const Sizes& sizes) {
  const int count = static_cast<int>(sizes.size());
  Axes order;
  for (const int old : x.order()) {
    for (int i = 0; old == axis && i < count; ++i) order.push_back(axis + i);
    if (old != axis) order.push_back(old < axis ? old : old + count - 1);
  }
  Sizes all = x.sizes();
  all.insert_range(all.erase(all.begin() + axis), sizes);
  return {x.emitter(), result, order, all};
}

// A matrix keeps its layout on its way into the dialect.
Value* encoded_matrix(Array x) {
  return x.emitter().add(canonical::kMatrix.encoding(x.order()[0] == 0 ? "HW" : "WH"), {x.value()});
}

// A constant matrix, of reals or of codes.
bool is_weights(Array x) {
  const Node* producer = x.value()->producer();
  const bool has_codes =
      producer && producer->code() == Code::DEQUANTIZE && producer->operand(0)->is_constant();
  return (x.is_constant() || has_codes) && x.rank() == 2 && x.shape().count() > 0;
}

Array dense(Array x, Array weights) {
  Emitter& emitter = x.emitter();
  if (x.rank() == 2) {
    Value* product = emitter.add(canonical::Kind::MatMul, {encoded_matrix(x), encoded_matrix(weights)});
    return {emitter, emitter.add(canonical::kMatrix.decoding(), {product}), {0, 1}, {x.size(0), kDynamic}};
  }
  x = x.with_last(-1);
  Value* rows = emitter.add(canonical::kMatrix.decoding("WH"), {encoded_matrix(weights)});
  return x.with(emitter.add({Code::FULLY_CONNECTED, {{"keep_num_dims", true}}}, {x.value(), rows, nullptr}),
                {-1});
}

}  // namespace

Array slice(Array x, const std::vector<Range>& ranges) {
  Sizes begins(x.rank(), 0), ends(x.rank(), 0), steps(x.rank(), 1);
  int begin_mask = (1 << x.rank()) - 1, end_mask = begin_mask;
  Emitter& emitter = x.emitter();
  Axes sliced;
  for (auto [axis, begin, end, step] : ranges) {
    require(step != 0, "a step is 0");
    require(!std::ranges::contains(sliced, x.axis(axis)), "axis {} is sliced twice", axis);
    const int64_t size = x.size(axis).is_known() ? x.size(axis).number : INT32_MAX;
    const bool reaches_end = end == x.size(axis) || (end.is_known() && end.number >= size);
    if (step == 1 && (begin == 0 || begin.number < -size) && reaches_end) continue;
    if (step < 0 && (!begin.is_known() || begin.number < -1))
      begin = maximum(scalar(emitter, begin), 0 - scalar(emitter, x.size(axis))).elements()[0];
    const int stored = x.stored_axis(axis);
    begins[stored] = begin;
    steps[stored] = step;
    begin_mask &= ~(1 << stored);
    if (step > 0 ? !reaches_end : end.number >= -size) {
      ends[stored] = end;
      end_mask &= ~(1 << stored);
    }
    sliced.push_back(x.axis(axis));
  }
  if (sliced.empty()) return x;
  return x.with(
      emitter.add({Code::STRIDED_SLICE, {{"begin_mask", begin_mask}, {"end_mask", end_mask}}},
                  {x.value(), emitter.vector_of(begins), emitter.vector_of(ends), emitter.vector_of(steps)}),
      sliced);
}

Array pick(Array x, int64_t axis, int64_t index) {
  require(!x.size(axis).is_known() || (index < x.size(axis).number && index >= -x.size(axis).number),
          "the index {} is outside axis {} of {}", index, axis, to_string(x.shape()));
  return squeeze(slice(x, {{axis, index, index == -1 ? INT64_MAX : checked_int(index) + int64_t{1}}}), axis);
}

Arrays split(Array x, int64_t axis, const Sizes& sizes) {
  if (sizes.size() == 1) return {x};
  Emitter& emitter = x.emitter();
  Arrays pieces;
  for (Value* piece : emitter.add_node(
           {Code::SPLIT_V, {{"num_splits", sizes.size()}}},
           {x.value(), emitter.vector_of(sizes), scalar(emitter, x.stored_axis(axis)).value()})) {
    pieces.push_back(with_axis_replaced(x, piece, x.axis(axis), {sizes[pieces.size()]}));
  }
  return pieces;
}

Array concat(Arrays pieces, int64_t axis) {
  require(!pieces.empty(), "it has nothing to join");
  const Array first = pieces[0];
  // PyTorch takes a tensor of the shape [0] for nothing, whatever the rank of the others.
  std::erase_if(pieces, [&](Array piece) { return piece.shape() == Shape{0} || piece.size(axis) == 0; });
  if (pieces.size() < 2) return pieces.empty() ? first : pieces[0];
  pieces = arranged_alike(pieces);
  std::vector<Value*> values;
  for (const Array piece : pieces) {
    require(piece.element() == pieces[0].element(), "it mixes {} and {}", name_of(pieces[0].element()),
            name_of(piece.element()));
    values.push_back(piece.value());
  }
  const Array x = pieces[0];
  return x.with(x.emitter().add({Code::CONCATENATION, {{"axis", x.stored_axis(axis)}}}, values),
                {x.axis(axis)});
}

Array stack(Arrays pieces, int64_t axis) {
  for (Array& piece : pieces) piece = unsqueeze(piece, axis);
  return concat(std::move(pieces), axis);
}

Array gather(Array x, int64_t axis, Array indices) {
  require(is_integer(indices.element()), "the indices are {}", name_of(indices.element()));
  Value* rows =
      x.emitter().add({Code::GATHER, {{"axis", x.stored_axis(axis)}}}, {x.value(), indices.plain()});
  return with_axis_replaced(x, rows, x.axis(axis), indices.sizes());
}

Array pad(Array x, const Sizes& amounts, Array value, Operation operation) {
  Sizes stored;
  Axes padded;
  for (const int axis : x.order()) {
    stored.insert(stored.end(), {amounts[2 * axis], amounts[2 * axis + 1]});
    if (amounts[2 * axis] != 0 || amounts[2 * axis + 1] != 0) padded.push_back(axis);
  }
  if (padded.empty()) return x;
  Emitter& emitter = x.emitter();
  std::vector<Value*> operands{x.value(), emitter.reshape(emitter.vector_of(stored), {x.rank(), 2})};
  if (value && !value.is(0)) {
    require(value.element() == x.element(), "it pads {} with {}", name_of(x.element()),
            name_of(value.element()));
    operation = Code::PADV2;
    operands.push_back(reshape(value, {}).value());
  }
  return x.with(emitter.add(operation, operands), padded);
}

Array reduce(Code code, Array x, const Axes& axes, bool keeps_axes) {
  Axes reduced, stored, order;
  for (const int axis : axes) reduced.push_back(x.axis(axis));
  if (reduced.empty()) return x;
  for (int i = 0; i < x.rank(); ++i) {
    const int axis = x.order()[i];
    if (std::ranges::contains(reduced, axis)) stored.push_back(i);
  }
  Value* result =
      x.emitter().add({code, {{"keep_dims", keeps_axes}}}, {x.value(), x.emitter().integers(stored)});
  if (keeps_axes) return x.with(result, reduced);

  Axes kept = all_axes(x.rank());
  std::erase_if(kept, [&](int axis) { return std::ranges::contains(reduced, axis); });
  for (const int axis : x.order()) {
    if (const auto found = std::ranges::find(kept, axis); found != kept.end())
      order.push_back(found - kept.begin());
  }
  return {x.emitter(), result, order, permuted(x.sizes(), kept)};
}

Array softmax(Array x, int64_t axis, Code code) { return apply(code, x.with_last(axis)); }

Array matmul(Array a, Array b) {
  require(reals(a).rank() > 0 && reals(b).rank() > 0, "a scalar is no matrix");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);

  if (is_weights(b) && !a.is_constant()) return dense(a, b);
  if (is_weights(a) && !b.is_constant())
    return move_axis(dense(move_axis(b, -2, -1), transpose(a, {1, 0})), -2, -1);

  const int rank = std::max(a.rank(), b.rank());
  Sizes sizes;
  for (int axis = -rank; axis < -2; ++axis) sizes.push_back(broadcast_size({a, b}, axis));
  sizes.insert(sizes.end(), {a.size(-2), b.size(-1)});
  // Runtimes are fast with an adjoint on the right only.
  const bool is_adjoint = b.stored_axis(-1) < b.stored_axis(-2);
  Value* product = a.emitter().add({Code::BATCH_MATMUL, {{"adjoint_rhs", is_adjoint}}},
                                   {a.plain(), (is_adjoint ? move_axis(b, -2, -1) : b).plain()});
  return {a.emitter(), product, all_axes(rank), sizes};
}

}  // namespace circlet::onnx
