// Operators that make a tensor out of a shape and a few numbers.
#include <cmath>

#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "support/checked.h"

namespace circlet {
namespace {

const Operator kFill{
    .code = Code::FILL,
    .operands = {operand::parameter("shape"), "value"},
    .shape = [](const Call& call) -> std::vector<Shape> { return {shape_in(call.operand("shape"))}; },
    .quantization = Role::kMovesValues,
    .kernel = moving(
        [](const Call& call) -> Run { return Moves().copy({call.operand("value"), {}}, call.result()); }),
};

const Operator kZerosLike{
    .code = Code::ZEROS_LIKE,
    .operands = {"input"},
    .shape = same_shape,
    .reads_only_shapes = true,
    .kernel = [](const Call& call) -> Run {
      Moves moves;
      return moves.copy(moves.zeros(call.result().type), call.result());
    },
};

template <class T>
T range_operand(const Call& call, std::string_view name) {
  const Slot& slot = call.operand(name);
  require(slot.count() == 1, "the operand '{}' is not a scalar", name);
  if constexpr (std::is_integral_v<T>) return slot.integer();
  return slot.reals()[0];
}

// ⌈(limit − start) / delta⌉
template <class T>
int range_length(const Call& call) {
  const auto distance = wrapping_add(range_operand<T>(call, "limit"),
                                     wrapping_multiply(range_operand<T>(call, "start"), T{-1}));
  const T delta = range_operand<T>(call, "delta");
  using Quotient = std::conditional_t<std::is_integral_v<T>, double, float>;
  const double length = std::ceil(static_cast<Quotient>(distance) / static_cast<Quotient>(delta));
  require(delta != 0 && length >= 0 && length <= INT32_MAX,
          "the steps do not lead from the start to the limit");
  return static_cast<int>(length);
}

template <class T>
Run range(const Call& call) {
  return [start = range_operand<T>(call, "start"), delta = range_operand<T>(call, "delta"),
          &result = call.result()] {
    T next = start;
    for (T& value : result.values<T>()) value = std::exchange(next, wrapping_add(next, delta));
  };
}

const Operator kRange{
    .code = Code::RANGE,
    .operands = {operand::parameter("start"), operand::parameter("limit"), operand::parameter("delta")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      if (!std::ranges::all_of(call.operands, &Slot::has_data)) return {Shape{kDynamic}};
      return {Shape{is_float(call.operand(0).element()) ? range_length<float>(call)
                                                        : range_length<int64_t>(call)}};
    },
    .element = [](const Call& call, int) { return call.operand(0).element(); },
    .kernel = numeric(range<float>, range<int64_t>),
};

// An index outside the depth gives only `off`.
Run one_hot(const Call& call) {
  const Slot& on = call.operand("on");
  Slot& result = call.result();
  const Shape& shape = result.shape();
  const int axis = shape.axis(call.options().integer("axis"));
  require(on.count() == 1, "the operand 'on' is not a scalar");
  return [clear = Moves().copy({call.operand("off"), {}}, result), bytes = common_element_bytes(on, result),
          depth = shape[axis], step = shape.count(axis + 1, shape.rank()), &indices = call.operand("indices"),
          &on, &result] {
    clear();
    int64_t i = 0;
    for (const int64_t index : indices.values<int64_t>()) {
      if (index >= 0 && index < depth)
        std::copy_n(on.data, bytes, result.data + ((i / step * depth + index) * step + i % step) * bytes);
      ++i;
    }
  };
}

const Operator kOneHot{
    .code = Code::ONE_HOT,
    .operands = {operand::indices("indices"), operand::parameter("depth"), "on", "off"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const int depth = known_integers(call, "depth", 1) ? shape_in(call.operand("depth"))[0] : kDynamic;
      return {with_axis(call.operand("indices").shape(), call.options().integer("axis"), depth)};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving(one_hot),
};

// The main diagonals of a stack of matrices.
View diagonals_of(const Slot& matrices) {
  View view = matrices;
  view.shape[-2] = std::min(view.shape[-2], view.shape[-1]);
  view.shape.pop_back();
  view.strides.pop_back();
  ++view.strides.back();
  return view;
}

const Operator kMatrixDiag{
    .code = Code::MATRIX_DIAG,
    .operands = {"diagonal"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& diagonal = call.operand(0).shape();
      return {with_axis(diagonal, -1, diagonal[-1])};
    },
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      Moves moves;
      return moves.copy(moves.zeros(call.result().type), call.result())
          .copy(call.operand(0), diagonals_of(call.result()));
    },
};

const Operator kMatrixSetDiag{
    .code = Code::MATRIX_SET_DIAG,
    .operands = {"input", "diagonal"},
    .shape = same_shape,
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      return Moves().copy(call.operand(0), call.result()).copy(call.operand(1), diagonals_of(call.result()));
    },
};

}  // namespace
}  // namespace circlet
