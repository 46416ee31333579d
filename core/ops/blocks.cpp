// Operators that trade blocks of space for channels or for batch items.
#include "ops/sizes.h"
#include "ops/view.h"

namespace circlet {
namespace {

int block_size(const Call& call) {
  const int size = call.options().integer("block_size");
  require(size > 0, "the block size {} is not positive", size);
  return size;
}

// The two sides of SpaceToDepth, both as [n, y, block row, x, block column, channel].
std::pair<View, View> depth_blocks(const Slot& wide, const Slot& deep, int block) {
  const Shape& s = deep.shape();
  const int channels = wide.shape()[3];
  return {View(wide, {s[0], s[1], block, s[2], block, channels}),
          View(deep, {s[0], s[1], s[2], block, block, channels}).permuted({0, 1, 3, 2, 4, 5})};
}

const Operator kSpaceToDepth{
    .code = Code::SPACE_TO_DEPTH,
    .operands = {"input"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape s = expect_rank(call, "input", 4);
      const int64_t block = block_size(call);
      return {
          {s[0], size_quotient(s[1], block), size_quotient(s[2], block), size_product(s[3], block * block)}};
    },
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      const auto [wide, deep] = depth_blocks(call.operand(0), call.result(), block_size(call));
      return Moves().copy(wide, deep);
    },
};

const Operator kDepthToSpace{
    .code = Code::DEPTH_TO_SPACE,
    .operands = {"input"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape s = expect_rank(call, "input", 4);
      const int64_t block = block_size(call);
      return {
          {s[0], size_product(s[1], block), size_product(s[2], block), size_quotient(s[3], block * block)}};
    },
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      const auto [wide, deep] = depth_blocks(call.result(), call.operand(0), block_size(call));
      return Moves().copy(deep, wide);
    },
};

// The block's size along each spatial axis, and the margins that are padded or cropped there.
struct BatchBlocks {
  Shape block;
  Shape margins;  // Before and after, in turn.

  static std::optional<BatchBlocks> of(const Call& call) {
    const int axes = expect_rank(call, "block_shape", 1)[0];
    require(axes < call.operand(0).shape().rank(), "the block has {} axes, which is too many for the input",
            axes);
    const Slot& margins = call.operand(2);
    if (!call.operand(1).has_data || !margins.has_data) return std::nullopt;
    require(margins.count() == 2 * axes, "{} spatial axes need {} margins", axes, 2 * axes);
    const BatchBlocks blocks{shape_in(call.operand(1)), shape_in(margins)};
    require(blocks.block.count() > 0, "a block size is 0");
    return blocks;
  }

  int margin(int axis) const { return size_sum(margins[2 * axis], margins[2 * axis + 1]); }

  // Room for the spatial side with its margins, seen in three ways.
  struct Staging {
    View inside;   // Without the margins.
    View blocks;   // As [block…, n, position…, rest].
    View batched;  // The other side, likewise.
  };

  Staging stage(Moves& moves, const Slot& spatial, const Slot& batched) const {
    const int axes = block.rank();
    const Shape& shape = spatial.shape();
    Shape padded = shape;
    Shape split{shape[0]};
    std::vector<int> order(2 * axes + 2, 2 * axes + 1);
    order[axes] = 0;
    for (int axis = 0; axis < axes; ++axis) {
      padded[axis + 1] += margin(axis);
      split = joined(split, {batched.shape()[axis + 1], block[axis]});
      order[axis] = 2 * axis + 2;
      order[axes + 1 + axis] = 2 * axis + 1;
    }
    split.push_back(size_product(shape.count(axes + 1, shape.rank()), 1));

    const Slot& room = moves.zeros(spatial.type, padded);
    View inside = room;
    for (int axis = 0; axis < axes; ++axis)
      inside = inside.sliced(axis + 1, margins[2 * axis], shape[axis + 1]);
    const View blocks = View(room, split).permuted(order);
    return {inside, blocks, View(batched, blocks.shape)};
  }
};

std::vector<Shape> space_to_batch_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  const std::optional<BatchBlocks> blocks = BatchBlocks::of(call);
  if (!blocks) return {dynamic_shape(shape.rank())};
  shape[0] = size_product(shape[0], blocks->block.count());
  for (int axis = 0; axis < blocks->block.rank(); ++axis) {
    shape[axis + 1] = size_quotient(size_sum(shape[axis + 1], blocks->margin(axis)), blocks->block[axis]);
  }
  return {shape};
}

const Operator kSpaceToBatch{
    .code = Code::SPACE_TO_BATCH_ND,
    .operands = {"input", operand::parameter("block_shape"), operand::parameter("paddings")},
    .shape = space_to_batch_shape,
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      Moves moves;
      const auto [inside, blocks, batched] =
          BatchBlocks::of(call)->stage(moves, call.operand(0), call.result());
      return moves.copy(call.operand(0), inside).copy(blocks, batched);
    },
};

std::vector<Shape> batch_to_space_shape(const Call& call) {
  Shape shape = call.operand(0).shape();
  const std::optional<BatchBlocks> blocks = BatchBlocks::of(call);
  if (!blocks) return {dynamic_shape(shape.rank())};
  shape[0] = size_quotient(shape[0], blocks->block.count());
  for (int axis = 0; axis < blocks->block.rank(); ++axis) {
    int& size = shape[axis + 1];
    if (size == kDynamic) continue;
    size = size_product(size, blocks->block[axis]) - blocks->margin(axis);
    require(size >= 0, "the crops of axis {} are larger than it is", axis + 1);
  }
  return {shape};
}

const Operator kBatchToSpace{
    .code = Code::BATCH_TO_SPACE_ND,
    .operands = {"input", operand::parameter("block_shape"), operand::parameter("crops")},
    .shape = batch_to_space_shape,
    .quantization = Role::kMovesValues,
    .kernel = [](const Call& call) -> Run {
      Moves moves;
      const auto [inside, blocks, batched] =
          BatchBlocks::of(call)->stage(moves, call.result(), call.operand(0));
      return moves.copy(batched, blocks).copy(inside, call.result());
    },
};

}  // namespace
}  // namespace circlet
