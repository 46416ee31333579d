// Operators that change a shape and keep the elements in order, and those that tell of shapes.
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "support/checked.h"

namespace circlet {
namespace {

// −1 takes what is left. 0 keeps the input's size, as in ONE, unless the input is empty.
Shape resolve_sizes(const Shape& input, const std::vector<int64_t>& sizes) {
  const auto refuse = [&] {
    fail("{} cannot be reshaped to {}", to_string(input), to_string(Shape::of(sizes)));
  };
  Shape shape = Shape::of(sizes);
  if (std::ranges::count(shape, kDynamic) > 1) refuse();
  for (int axis = 0; axis < std::min(shape.rank(), input.rank()); ++axis) {
    if (shape[axis] == 0 && !std::ranges::contains(input, 0)) shape[axis] = input[axis];
  }
  if (!input.is_static()) return shape;
  if (const auto open = std::ranges::find(shape, kDynamic); open != shape.end()) {
    const int64_t others = shape.settled().count();
    *open = others == 0 ? 0 : checked_int(input.count() / others);
  }
  if (shape.count() != input.count()) refuse();
  return shape;
}

std::vector<Shape> reshape_shape(const Call& call) {
  const Shape& input = call.operand(0).shape();
  const Slot* sizes = call.optional("shape");
  const bool has_option = call.options().has("new_shape");
  if (sizes && (sizes->shape().rank() == 1 || !has_option)) {
    return {sizes->has_data ? resolve_sizes(input, sizes->integers()) : dynamic_shape(sizes->count())};
  }
  if (has_option) {
    const std::vector<int64_t> option = call.options().integers("new_shape");
    // Early converters wrote a scalar as [0].
    if (option == std::vector<int64_t>{0} && input.count() == 1) return {Shape()};
    return {resolve_sizes(input, option)};
  }
  const Shape& declared = call.node->result().shape();
  return {resolve_sizes(input, {declared.begin(), declared.end()})};
}

const Operator kReshape{
    .code = Code::RESHAPE,
    .operands = {"input", operand::optional(operand::parameter("shape"))},
    .shape = reshape_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(copy_elements),
};

// Drops the listed axes, or with no list, all of size 1.
std::vector<Shape> squeeze_shape(const Call& call) {
  const Shape& input = call.operand(0).shape();
  std::vector<int64_t> axes;
  if (call.options().has("squeeze_dims")) axes = call.options().integers("squeeze_dims");
  if (axes.empty() && !input.is_static()) return {Shape::unranked()};
  for (int64_t& axis : axes) axis = input.axis(axis);

  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axes.empty() ? input[axis] != 1 : !std::ranges::contains(axes, axis)) {
      shape.push_back(input[axis]);
    } else if (input[axis] != 1 && input[axis] != kDynamic) {
      fail("axis {} of {} cannot be squeezed, since its size is not 1", axis, to_string(input));
    }
  }
  return {shape};
}

const Operator kSqueeze{
    .code = Code::SQUEEZE,
    .operands = {"input"},
    .shape = squeeze_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(copy_elements),
};

const Operator kExpandDims{
    .code = Code::EXPAND_DIMS,
    .operands = {"input", operand::parameter("axis")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& input = call.operand(0).shape();
      const auto axis = known_integers(call, "axis", 1);
      return {axis ? with_axis(input, axis->front(), 1) : dynamic_shape(input.rank() + 1)};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving(copy_elements),
};

// A sparse constant is decoded when it gets its slot, so nothing is left to do.
const Operator kDensify{
    .code = Code::DENSIFY,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kMovesValues,
    .kernel = copy_elements,
};

// Wider elements take up the last axis; narrower ones add one.
std::vector<Shape> bitcast_shape(const Call& call) {
  if (call.node->results().empty()) return {Shape::unranked()};
  const Shape& input = call.operand(0).shape();
  const int from = bits_of(call.operand(0).element());
  const int to = bits_of(call.node->result().type.element);
  require(from >= 8 && to >= 8, "both types must be made of whole bytes");
  if (from >= to) return {from == to ? input : with_axis(input, -1, from / to)};
  common_size(input[-1], to / from, "the last size");
  return {without_axis(input, -1)};
}

const Operator kBitcast{
    .code = Code::BITCAST,
    .operands = {"input"},
    .shape = bitcast_shape,
    .takes_stored_types = true,
    .kernel = [](const Call& call) -> Run {
      return [&input = call.operand(0), &result = call.result()] {
        std::copy_n(input.data, input.byte_size, result.data);
      };
    },
};

// A kernel that writes integers that were known when it was prepared.
Run write_integers(Slot& result, const std::vector<int64_t>& integers) {
  return [&result, known = Tensor::from_integers(result.type, integers)] {
    std::ranges::copy(known.data.span(), result.data);
  };
}

const Operator kShape{
    .code = Code::SHAPE,
    .operands = {"input"},
    .shape = [](const Call& call) -> std::vector<Shape> { return {Shape{call.operand(0).shape().rank()}}; },
    .element = [](const Call& call, int) { return call.options().choice<Element>("out_type"); },
    .quantization = Role::kOwnRange,
    .reads_only_shapes = true,
    .kernel =
        [](const Call& call) {
          const Shape& shape = call.operand(0).shape();
          return write_integers(call.result(), {shape.begin(), shape.end()});
        },
};

const Operator kRank{
    .code = Code::RANK,
    .operands = {"input"},
    .shape = [](const Call&) -> std::vector<Shape> { return {Shape()}; },
    .element = always<Element::INT32>,
    .quantization = Role::kOwnRange,
    .reads_only_shapes = true,
    .kernel =
        [](const Call& call) { return write_integers(call.result(), {call.operand(0).shape().rank()}); },
};

// The shape that two shapes broadcast to.
const Operator kBroadcastArgs{
    .code = Code::BROADCAST_ARGS,
    .operands = {operand::parameter("x"), operand::parameter("y")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const auto [least, most] = std::minmax({expect_rank(call, "x", 1)[0], expect_rank(call, "y", 1)[0]});
      return {Shape{least == kDynamic ? kDynamic : most}};
    },
    .element = [](const Call& call, int) { return call.operand(0).element(); },
    .kernel =
        [](const Call& call) {
          const Shape shape = broadcast(shape_in(call.operand(0)), shape_in(call.operand(1)));
          return write_integers(call.result(), {shape.begin(), shape.end()});
        },
};

}  // namespace
}  // namespace circlet
