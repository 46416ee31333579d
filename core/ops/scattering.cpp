// Operators that send the rows of a tensor to places given by indices.
#include "ops/neutral.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

using kernels::Fold;

template <class T>
T folded(Fold kind, T a, T b) {
  if (kind == Fold::kSum) return wrapping_add(a, b);
  if (kind == Fold::kProduct) return wrapping_multiply(a, b);
  return kind == Fold::kMax ? std::max(a, b) : std::min(a, b);
}

// Folds row i of `from` into row targets[i] of `to`, or nowhere if that is negative.
template <class T>
void fold_rows(Fold kind, std::span<const T> from, std::span<const int64_t> targets, std::span<T> to) {
  const size_t length = from.size() / std::max<size_t>(targets.size(), 1);
  for (size_t row = 0; length > 0 && row < targets.size(); ++row) {
    if (targets[row] < 0) continue;
    T* const target = &to[checked_index(targets[row], to.size() / length) * length];
    for (size_t i = 0; i < length; ++i) target[i] = folded(kind, target[i], from[row * length + i]);
  }
}

// The last axis of the indices holds coordinates along the first axes of the result. Updates that meet add
// up.
template <class T>
Run scatter_nd(const Call& call) {
  const Slot& indices = call.operand("indices");
  const Shape& shape = call.result().shape();
  const Shape rows = without_axis(indices.shape(), -1), table = shape.slice(0, indices.shape()[-1]);
  expect_shape(call, "updates", joined(rows, shape.slice(table.rank(), shape.rank())));
  return [table, targets = std::vector<int64_t>(Type{Element::INT64, rows}.checked_count()), &indices,
          &updates = call.operand("updates"), &result = call.result()] mutable {
    flatten_coordinates(indices.values<int64_t>(), table, targets);
    std::ranges::fill(result.values<T>(), 0);
    fold_rows<T>(Fold::kSum, updates.values<T>(), targets, result.values<T>());
  };
}

const Operator kScatterNd{
    .code = Code::SCATTER_ND,
    .operands = {operand::indices("indices"), "updates", operand::parameter("shape")},
    .shape = [](const Call& call) -> std::vector<Shape> { return {shape_in(call.operand("shape"))}; },
    .kernel = numeric(scatter_nd<float>, scatter_nd<int64_t>),
};

// The indices are [values, rank], or for a vector just the positions. There may be one value for all.
Run sparse_to_dense(const Call& call) {
  const Slot &indices = call.operand("indices"), &values = call.operand("values"), &result = call.result();
  const int rank = result.shape().rank();
  const int count = indices.shape().empty() ? 1 : indices.shape()[0];
  require(indices.count() == int64_t{count} * rank && rank > 0, "each index needs {} coordinates", rank);
  require(values.count() == 1 || values.count() == count, "it has {} values for {} indices", values.count(),
          count);
  return [&, clear = Moves().copy({call.operand("default"), {}}, result),
          positions = std::vector<int64_t>(count), bytes = common_element_bytes(values, result),
          step = values.count() == 1 ? 0 : 1] mutable {
    clear();
    flatten_coordinates(indices.values<int64_t>(), result.shape(), positions);
    for (size_t i = 0; i < positions.size(); ++i)
      std::copy_n(values.data + i * step * bytes, bytes, result.data + positions[i] * bytes);
  };
}

const Operator kSparseToDense{
    .code = Code::SPARSE_TO_DENSE,
    .operands = {operand::indices("indices"), operand::parameter("shape"), "values", "default"},
    .shape = [](const Call& call) -> std::vector<Shape> { return {shape_in(call.operand("shape"))}; },
    .quantization = Role::kMovesValues,
    .kernel = moving(sparse_to_dense),
};

template <class T>
Run fold_segments(Fold kind, const Call& call) {
  return [kind, start = neutral<T>(kind, call), &input = call.operand(0),
          &segments = call.operand("segments"), &result = call.result()] {
    std::ranges::fill(result.values<T>(), start);
    fold_rows<T>(kind, input.values<T>(), segments.integers(), result.values<T>());
  };
}

// The segments name a row of the result for each index along the first axes of the input.
std::vector<Shape> segment_shape(const Call& call) {
  const Shape& input = call.operand(0).shape();
  const Slot& segments = call.operand("segments");
  const int axes = segments.shape().rank();
  expect_shape(call, "segments", input.slice(0, axes));
  int count = kDynamic;
  if (call.optional(2)) {
    if (known_integers(call, "count", 1)) count = shape_in(call.operand("count"))[0];
  } else if (segments.has_data) {
    const std::vector<int64_t> ids = segments.integers();
    require(std::ranges::is_sorted(ids) && (ids.empty() || ids[0] >= 0), "its segments do not ascend from 0");
    count = ids.empty() ? 0 : size_sum(ids.back(), 1);
  }
  return {joined({count}, input.slice(axes, input.rank()))};
}

Operator by_segment(Code code, Fold kind,
                    std::vector<Operand> operands = {"input", operand::indices("segments"),
                                                     operand::parameter("count")}) {
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = segment_shape,
      .kernel =
          numeric(std::bind_front(fold_segments<float>, kind), std::bind_front(fold_segments<int64_t>, kind)),
  };
}

const Operator kBySegment[] = {
    by_segment(Code::SEGMENT_SUM, Fold::kSum, {"input", operand::parameter("segments")}),
    by_segment(Code::UNSORTED_SEGMENT_SUM, Fold::kSum),
    by_segment(Code::UNSORTED_SEGMENT_PROD, Fold::kProduct),
    by_segment(Code::UNSORTED_SEGMENT_MAX, Fold::kMax),
    by_segment(Code::UNSORTED_SEGMENT_MIN, Fold::kMin),
};

}  // namespace
}  // namespace circlet
