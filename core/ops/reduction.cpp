// Operators that fold axes into one number.
#include "ops/lines.h"
#include "ops/neutral.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

using kernels::Fold;

// The input's shape with `size` at each folded axis. An axis may be listed twice.
Shape with_folded_axes(const Call& call, int size) {
  Shape shape = call.operand(0).shape();
  if (shape.empty()) return shape;
  for (const int64_t axis : call.operand("axes").integers()) shape[shape.axis(axis)] = size;
  return shape;
}

std::vector<Shape> reduced_shape(const Call& call) {
  const int rank = call.operand(0).shape().rank();
  const Slot& axes = call.operand("axes");
  const bool keeps_axes = call.options().flag("keep_dims");
  if (!axes.has_data) {
    if (keeps_axes || rank == 0) return {dynamic_shape(rank)};
    return {axes.count() == 1 ? dynamic_shape(rank - 1) : Shape::unranked()};
  }
  constexpr int kDropped = -2;
  Shape shape = with_folded_axes(call, keeps_axes ? 1 : kDropped);
  std::erase(shape, kDropped);
  return {shape};
}

// Steps through the input, and through the element of the result that each one goes to.
kernels::LoopNest folding_nest(const Call& call) {
  const View input = call.operand(0);
  const View result = View(call.result(), with_folded_axes(call, 1)).broadcast_to(input.shape);
  return {input.shape, {input.strides, result.strides}};
}

template <class T>
Run fold_axes(Fold kind, const Call& call) {
  if (call.operand(0).count() == 0) {
    return [start = neutral<T>(kind, call), &result = call.result()] {
      std::ranges::fill(result.values<T>(), start);
    };
  }
  return [kind, nest = folding_nest(call), &input = call.operand(0), &result = call.result()] {
    kernels::fold(kind, nest, input.values<T>().data(), result.values<T>());
  };
}

Operator reduction(Code code, Role role, Operator::Kernel kernel) {
  return {
      .code = code,
      .operands = {"input", operand::parameter("axes")},
      .shape = reduced_shape,
      .quantization = role,
      .kernel = std::move(kernel),
  };
}

Operator::Kernel folding(Fold kind) {
  return numeric(std::bind_front(fold_axes<float>, kind), std::bind_front(fold_axes<int64_t>, kind));
}

// Integers round toward zero. The mean of nothing is NaN, or for integers 0.
template <class T>
Run mean(const Call& call) {
  const int64_t terms = call.operand(0).count() / std::max<int64_t>(1, call.result().count());
  const auto divisor = static_cast<T>(std::is_integral_v<T> ? std::max<int64_t>(terms, 1) : terms);
  return [sum = fold_axes<T>(Fold::kSum, call), divisor, &result = call.result()] {
    sum();
    for (T& value : result.values<T>()) value /= divisor;
  };
}

// Whether any element, or each, is true: one that equals `decisive` settles it.
Operator::Kernel folding_bools(bool decisive) {
  return [decisive](const Call& call) -> Run {
    return [decisive, nest = folding_nest(call), &input = call.operand(0), &result = call.result()] {
      const std::span<bool> answers = result.values<bool>();
      const uint8_t* flags = flags_of(input);
      std::ranges::fill(answers, !decisive);
      nest.for_each([&](kernels::Offsets at) {
        if ((flags[at[0]] != 0) == decisive) answers[at[1]] = decisive;
      });
    };
  };
}

const Operator kMean = reduction(Code::MEAN, Role::kOwnRange, numeric(mean<float>, mean<int64_t>));
const Operator kSum = reduction(Code::SUM, Role::kOwnRange, folding(Fold::kSum));
const Operator kReduceProd = reduction(Code::REDUCE_PROD, Role::kOwnRange, folding(Fold::kProduct));
const Operator kReduceMax = reduction(Code::REDUCE_MAX, Role::kSameRange, folding(Fold::kMax));
const Operator kReduceMin = reduction(Code::REDUCE_MIN, Role::kSameRange, folding(Fold::kMin));
const Operator kReduceAny = reduction(Code::REDUCE_ANY, Role::kStaysFloat, folding_bools(true));
const Operator kReduceAll = reduction(Code::REDUCE_ALL, Role::kStaysFloat, folding_bools(false));

// Running sums along an axis. `exclusive` leaves each element out of its own sum.
template <class T>
Run cumulative_sum(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  const int axis = shape.axis(call.operand("axis").integer());
  return [lines = Lines(shape, axis), exclusive = call.options().flag("exclusive"),
          reverse = call.options().flag("reverse"), &input = call.operand(0), &result = call.result()] {
    const std::span<const T> terms = input.values<T>();
    const std::span<T> sums = result.values<T>();
    for (int64_t line = 0; line < lines.count; ++line) {
      T sum = 0;
      for (int i = 0; i < lines.length; ++i) {
        const int64_t at = lines.position(line, reverse ? lines.length - 1 - i : i);
        const T before = std::exchange(sum, wrapping_add(sum, terms[at]));
        sums[at] = exclusive ? before : sum;
      }
    }
  };
}

const Operator kCumSum{
    .code = Code::CUMSUM,
    .operands = {"input", operand::parameter("axis")},
    .shape = same_shape,
    .kernel = numeric(cumulative_sum<float>, cumulative_sum<int64_t>),
};

// The first position of the extreme along an axis.
template <class T>
Run arg_extreme(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  const Lines lines(shape, shape.axis(call.operand("axis").integer()));
  require(lines.length > 0, "the axis is empty");
  return [lines, wants_max = call.node->code() == Code::ARG_MAX, &input = call.operand(0),
          &result = call.result()] {
    const std::span<int64_t> positions = result.values<int64_t>();
    for (int64_t line = 0; line < lines.count; ++line) {
      const T* values = input.values<T>().data() + lines.position(line, 0);
      int best = 0;
      for (int i = 1; i < lines.length; ++i) {
        const T value = values[i * lines.step];
        if (wants_max ? value > values[best * lines.step] : value < values[best * lines.step]) best = i;
      }
      positions[line] = best;
    }
  };
}

Operator arg_reduction(Code code) {
  return {
      .code = code,
      .operands = {"input", operand::parameter("axis")},
      .shape = [](const Call& call) -> std::vector<Shape> {
        const Shape& input = call.operand(0).shape();
        const auto axis = known_integers(call, "axis", 1);
        return {axis ? without_axis(input, input.axis(axis->front())) : dynamic_shape(input.rank() - 1)};
      },
      .element = [](const Call& call, int) { return call.options().choice<Element>("output_type"); },
      .quantization = Role::kOwnRange,
      .kernel = numeric(arg_extreme<float>, arg_extreme<int64_t>),
  };
}

const Operator kArgMax = arg_reduction(Code::ARG_MAX);
const Operator kArgMin = arg_reduction(Code::ARG_MIN);

}  // namespace
}  // namespace circlet
