// Operators that reorder or repeat the elements of one tensor.
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

std::vector<int> permutation_of(const Call& call) {
  const Shape& input = call.operand(0).shape();
  std::vector<int> order;
  for (const int64_t axis : call.operand("perm").integers()) {
    require(!std::ranges::contains(order, input.axis(axis)), "the permutation has axis {} twice", axis);
    order.push_back(input.axis(axis));
  }
  return order;
}

const Operator kTranspose{
    .code = Code::TRANSPOSE,
    .operands = {"input", operand::parameter("perm")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& input = call.operand(0).shape();
      if (!known_integers(call, "perm", input.rank())) return {dynamic_shape(input.rank())};
      Shape shape;
      for (const int axis : permutation_of(call)) shape.push_back(input[axis]);
      return {shape};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      return Moves().copy(View(call.operand(0)).permuted(permutation_of(call)), call.result());
    }),
};

const Operator kReverse{
    .code = Code::REVERSE_V2,
    .operands = {"input", operand::parameter("axes")},
    .shape = same_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      View view = call.operand(0);
      for (const int64_t listed : call.operand("axes").integers()) {
        const int axis = view.shape.axis(listed);
        view = view.sliced(axis, view.shape[axis] - 1, view.shape[axis], -1);
      }
      return Moves().copy(view, call.result());
    }),
};

// Reverses the first lengths[b] steps of each sequence b.
Run reverse_sequence(const Call& call) {
  const View input = call.operand(0);
  const int time = input.shape.axis(call.options().integer("seq_dim"));
  const int batch = input.shape.axis(call.options().integer("batch_dim"));
  require(time != batch, "seq_dim and batch_dim are both {}", time);
  const std::vector<int64_t> lengths = *known_integers(call, "lengths", input.shape[batch]);

  Moves moves;
  moves.copy(input, call.result());
  for (int b = 0; b < std::ssize(lengths); ++b) {
    const auto length = static_cast<int>(checked_index(lengths[b], int64_t{input.shape[time]} + 1));
    moves.copy(input.sliced(batch, b, 1).sliced(time, length - 1, length, -1),
               View(call.result()).sliced(batch, b, 1).sliced(time, 0, length));
  }
  return moves;
}

const Operator kReverseSequence{
    .code = Code::REVERSE_SEQUENCE,
    .operands = {"input", operand::parameter("lengths")},
    .shape = same_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(reverse_sequence),
};

std::vector<Shape> tile_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  if (!known_integers(call, "multiples", shape.rank())) return {dynamic_shape(shape.rank())};
  std::ranges::transform(shape, shape_in(call.operand("multiples")), shape.begin(), size_product);
  return {shape};
}

// [1, a, 1, b] is broadcast to [m, a, n, b].
Run tile(const Call& call) {
  const Shape multiples = shape_in(call.operand("multiples"));
  Shape once;
  Shape repeated;
  for (int axis = 0; axis < multiples.rank(); ++axis) {
    const int size = call.operand(0).shape()[axis];
    once = joined(once, {1, size});
    repeated = joined(repeated, {multiples[axis], size});
  }
  return Moves().copy({call.operand(0), once}, {call.result(), repeated});
}

const Operator kTile{
    .code = Code::TILE,
    .operands = {"input", operand::parameter("multiples")},
    .shape = tile_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(tile),
};

const Operator kBroadcastTo{
    .code = Code::BROADCAST_TO,
    .operands = {"input", operand::parameter("shape")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& input = call.operand(0).shape();
      const Shape shape = shape_in(call.operand("shape"));
      if (!broadcast(input, shape).agrees_with(shape)) {
        fail("{} cannot be broadcast to {}", to_string(input), to_string(shape));
      }
      return {shape};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run { return Moves().copy(call.operand(0), call.result()); }),
};

}  // namespace
}  // namespace circlet
