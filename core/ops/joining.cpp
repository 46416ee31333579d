// Operators that join tensors along an axis, or cut one into pieces.
#include "ops/activation.h"
#include "ops/codes.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "support/limits.h"

namespace circlet {
namespace {

enum class Direction : uint8_t { kJoin, kCut };

// A piece that lacks the axis takes one index of it.
Moves move_pieces(Direction direction, const Slot& whole, int64_t listed_axis,
                  const std::vector<Slot*>& pieces) {
  const int axis = whole.shape().axis(listed_axis);
  Moves moves;
  int first = 0;
  for (const Slot* piece : pieces) {
    const int count = piece->shape().rank() == whole.shape().rank() ? piece->shape()[axis] : 1;
    const View part = View(whole).sliced(axis, first, count);
    const View alone(*piece, part.shape);
    direction == Direction::kJoin ? moves.copy(alone, part) : moves.copy(part, alone);
    first += count;
  }
  return moves;
}

Run join_operands(const Call& call) {
  return move_pieces(Direction::kJoin, call.result(), call.options().integer("axis"), call.operands);
}

std::vector<Shape> concatenation_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  if (shape.empty()) shape = {1};  // Scalars make a vector.
  const int axis = shape.axis(call.options().integer("axis"));
  int total = 0;
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    Shape piece = call.operand(i).shape().empty() ? Shape{1} : call.operand(i).shape();
    total = size_sum(total, std::exchange(piece[axis], kDynamic));
    shape[axis] = kDynamic;
    if (!shape.agrees_with(piece)) {
      fail("{} and {} cannot be joined along axis {}", to_string(call.operand(0).shape()),
           to_string(call.operand(i).shape()), axis);
    }
    shape = shape.refined_by(piece);
  }
  shape[axis] = total;
  return {shape};
}

// Runtimes ignore or refuse an activation here, so none is ever fused. One that a file has is applied.
Run concatenate(const Call& call) {
  const Run join = join_operands(call);
  Slot& result = call.result();
  if (call.node->activation() == Activation::NONE) return join;
  if (result.element() == Element::FLOAT32) return with_activation(call, join);
  const std::optional<kernels::Clamp> limits = clamp_of(call.node->activation());
  require(limits.has_value(), "its activation is supported only for float32");
  return [join, limits = *limits, reals = std::vector<float>(result.count()), &result] mutable {
    join();
    read_reals(result, reals);
    for (float& real : reals) real = std::clamp(real, limits.min, limits.max);
    write_reals(reals, result);
  };
}

const Operator kConcatenation{
    .code = Code::CONCATENATION,
    .operands = {operand::many("inputs")},
    .shape = concatenation_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(concatenate),
};

const Operator kPack{
    .code = Code::PACK,
    .operands = {operand::many("inputs")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const int count = static_cast<int>(call.operands.size());
      Shape piece = Shape::unranked();
      for (int i = 0; i < count; ++i) piece = piece.refined_by(call.operand(i).shape());
      return {with_axis(piece, call.options().integer("axis"), count)};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving(join_operands),
};

int piece_count(const Call& call, std::string_view option) {
  const int count = call.options().integer(option);
  require(count > 0 && count <= limits::kOperators, "it cannot make {} pieces", count);
  return count;
}

const Operator kUnpack{
    .code = Code::UNPACK,
    .operands = {"input"},
    .shape =
        [](const Call& call) {
          const Shape& input = call.operand(0).shape();
          const int axis = call.options().integer("axis");
          const int count = common_size(input[axis], piece_count(call, "num"), "the number of pieces");
          return std::vector<Shape>(count, without_axis(input, axis));
        },
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      return move_pieces(Direction::kCut, call.operand(0), call.options().integer("axis"), call.results);
    }),
};

Run split(const Call& call) {
  return move_pieces(Direction::kCut, call.operand("input"), call.operand("axis").integer(), call.results);
}

std::vector<Shape> split_shapes(const Call& call) {
  Shape shape = call.operand("input").shape();
  const int count = piece_count(call, "num_splits");
  if (!known_integers(call, "axis", 1)) return std::vector(count, dynamic_shape(shape.rank()));
  int& size = shape[shape.axis(call.operand("axis").integer())];
  size = size_quotient(size, count);
  return std::vector(count, shape);
}

const Operator kSplit{
    .code = Code::SPLIT,
    .operands = {operand::parameter("axis"), "input"},
    .shape = split_shapes,
    .quantization = Role::kMovesValues,
    .kernel = moving(split),
};

// One size may be −1, which takes what is left.
std::vector<Shape> split_v_shapes(const Call& call) {
  const Shape& input = call.operand("input").shape();
  const int count =
      call.options().has("num_splits") ? piece_count(call, "num_splits") : expect_rank(call, "sizes", 1)[0];
  require(count != kDynamic, "the number of pieces is not known");
  const auto sizes = known_integers(call, "sizes", count);
  if (!known_integers(call, "axis", 1)) return std::vector(count, dynamic_shape(input.rank()));
  const int axis = input.axis(call.operand("axis").integer());

  std::vector<int64_t> pieces = sizes.value_or(std::vector<int64_t>(count, kDynamic));
  if (sizes && input[axis] != kDynamic) {
    int listed = 0;
    for (const int64_t size : pieces) listed = size_sum(listed, std::max<int64_t>(size, 0));
    const auto open = std::ranges::count(pieces, kDynamic);
    require(open == 0 ? listed == input[axis] : open == 1 && listed <= input[axis],
            "the sizes of the pieces do not add up to {}", input[axis]);
    std::ranges::replace(pieces, kDynamic, input[axis] - listed);
  }
  std::vector<Shape> shapes(count, input);
  for (int i = 0; i < count; ++i) shapes[i][axis] = Shape::of({pieces[i]})[0];
  return shapes;
}

const Operator kSplitV{
    .code = Code::SPLIT_V,
    .operands = {"input", operand::parameter("sizes"), operand::parameter("axis")},
    .shape = split_v_shapes,
    .quantization = Role::kMovesValues,
    .kernel = moving(split),
};

}  // namespace
}  // namespace circlet
