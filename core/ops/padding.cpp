// Operators that put a constant, or a mirror image, around or between the elements.
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "support/checked.h"

namespace circlet {
namespace {

std::vector<Shape> padded_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  const auto paddings = known_integers(call, "paddings", 2 * shape.rank());
  if (!paddings) return {dynamic_shape(shape.rank())};
  for (int i = 0; i < std::ssize(*paddings); ++i) {
    require((*paddings)[i] >= 0, "the padding {} is negative", (*paddings)[i]);
    shape[i / 2] = size_sum(shape[i / 2], (*paddings)[i]);
  }
  return {shape};
}

// The result along one axis: all of each later axis, and the input's part of each earlier one.
struct Margins {
  View slab;
  int axis;
  int before;
  int inside;
  int after;

  View leading() const { return slab.sliced(axis, 0, before); }
  View trailing() const { return slab.sliced(axis, before + inside, after); }
};

// Copies the input into the result, and returns the margins that are left to fill, last axis first.
std::vector<Margins> place_input(const Call& call, Moves& moves) {
  const Shape& input = call.operand(0).shape();
  const std::vector<int64_t> paddings = call.operand("paddings").integers();
  std::vector<Margins> margins;
  View view = call.result();
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int before = checked_int(paddings[2 * axis]);
    margins.insert(margins.begin(), {view, axis, before, input[axis], checked_int(paddings[2 * axis + 1])});
    view = view.sliced(axis, before, input[axis]);
  }
  moves.copy(call.operand(0), view);
  return margins;
}

// LiteRT refuses an int32 value for a float input. ONE takes its bits, and so does this.
const Slot& padding_value(const Call& call, Moves& moves) {
  const Slot* given = call.optional("value");
  const Type& type = call.result().type;
  if (!given) return moves.zeros(type);
  if (!given->is_constant || given->element() != Element::INT32 || type.element != Element::FLOAT32)
    return *given;
  return moves.keep({type.with_shape(given->shape()), given->view().data});
}

Run pad(const Call& call) {
  Moves moves;
  const View value(padding_value(call, moves), {});
  for (const Margins& margins : place_input(call, moves)) {
    moves.copy(value, margins.leading()).copy(value, margins.trailing());
  }
  return moves;
}

const Operator kPad{
    .code = Code::PAD,
    .operands = {"input", operand::parameter("paddings"), operand::optional("value")},
    .shape = padded_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(pad),
};

const Operator kPadV2{
    .code = Code::PADV2,
    .operands = {"input", operand::parameter("paddings"), operand::optional("value")},
    .shape = padded_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(pad),
};

// SYMMETRIC repeats the edge; REFLECT does not.
Run mirror_pad(const Call& call) {
  const int skip = call.options().choice<schema::MirrorPadMode>("mode") == schema::MirrorPadMode::REFLECT;
  Moves moves;
  for (const Margins& margins : place_input(call, moves)) {
    const auto& [slab, axis, before, inside, after] = margins;
    require(std::max(before, after) <= std::max(0, inside - skip),
            "axis {} has size {}, too little to mirror {}", axis, inside, std::max(before, after));
    moves.copy(slab.sliced(axis, before + skip + before - 1, before, -1), margins.leading());
    moves.copy(slab.sliced(axis, before + inside - 1 - skip, after, -1), margins.trailing());
  }
  return moves;
}

const Operator kMirrorPad{
    .code = Code::MIRROR_PAD,
    .operands = {"input", operand::parameter("paddings")},
    .shape = padded_shape,
    .quantization = Role::kMovesValues,
    .kernel = mirror_pad,
};

std::vector<Shape> dilated_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  const auto dilations = known_integers(call, "dilations", shape.rank());
  if (!dilations) return {dynamic_shape(shape.rank())};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    require((*dilations)[axis] > 0, "the dilation {} is not positive", (*dilations)[axis]);
    if (shape[axis] > 0) shape[axis] = size_sum(size_product(shape[axis] - 1, (*dilations)[axis]), 1);
  }
  return {shape};
}

const Operator kDilate{
    .code = Code::DILATE,
    .operands = {"input", operand::parameter("dilations"), "value"},
    .shape = dilated_shape,
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      const Slot& input = call.operand(0);
      View spread = call.result();
      int axis = 0;
      for (const int64_t step : call.operand("dilations").integers()) {
        spread = spread.sliced(axis, 0, input.shape()[axis], step);
        ++axis;
      }
      return Moves().copy({call.operand("value"), {}}, call.result()).copy(input, spread);
    },
};

}  // namespace
}  // namespace circlet
