#include "ir/sparsity.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace circlet {
namespace {

// How many coordinates a level has, and how far one of them moves in the dense tensor.
struct LevelExtent {
  int size;
  int64_t stride;
};

std::vector<LevelExtent> level_extents(const Shape& shape, const Sparsity& sparsity) {
  const std::vector<int>& order = sparsity.traversal_order;
  const int count = shape.rank() + static_cast<int>(sparsity.block_map.size());
  require(count <= 2 * shape.rank() && sparsity.levels.size() == count &&
              std::ranges::is_permutation(order, std::views::iota(0, count)),
          "the sparse traversal order must list each of the {} levels once", count);

  // By dimension: those of the shape, counted in blocks, then those of a block.
  std::vector<LevelExtent> dimensions;
  const std::vector<int64_t> strides = shape.strides();
  for (int axis = 0; axis < shape.rank(); ++axis) dimensions.push_back({shape[axis], strides[axis]});
  for (const int axis : sparsity.block_map) {
    const int block = sparsity.levels[std::ranges::find(order, dimensions.size()) - order.begin()].dense_size;
    const LevelExtent whole = dimensions[shape.axis(axis)];
    require(block > 0 && whole.size % block == 0, "sparse blocks of {} do not divide {}", block, whole.size);
    dimensions[shape.axis(axis)] = {whole.size / block, whole.stride * block};
    dimensions.push_back({block, whole.stride});
  }

  std::vector<LevelExtent> extents;
  for (const int dimension : order) extents.push_back(dimensions[dimension]);
  return extents;
}

size_t sparse_element_bytes(const Type& type) {
  require(bits_of(type.element) >= 8, "{} cannot be sparse", name_of(type.element));
  return bits_of(type.element) / 8;
}

}  // namespace

void for_each_stored(const Tensor& sparse, const std::function<void(int64_t)>& visit) {
  const Sparsity& sparsity = *sparse.type.sparsity;
  const size_t element_bytes = sparse_element_bytes(sparse.type);
  const bool empty = sparse.type.byte_size() == 0;
  const std::vector<LevelExtent> extents = level_extents(sparse.shape(), sparsity);
  size_t remaining = sparse.data.size() / element_bytes;

  const auto descend = [&](this const auto& self, size_t depth, int64_t position, int64_t offset) -> void {
    if (depth == extents.size()) {
      require(remaining-- > 0, "the sparse indices address more values than are stored");
      return visit(offset);
    }
    const Sparsity::Level& level = sparsity.levels[depth];
    const auto [size, stride] = extents[depth];
    if (!level.compressed) {
      for (int i = 0; i < size; ++i) self(depth + 1, position * size + i, offset + i * stride);
      return;
    }
    require(position + 1 < std::ssize(level.segments), "sparse level {} has too few segments", depth);
    const int first = level.segments[position];
    const int last = level.segments[position + 1];
    require(0 <= first && first <= last && last <= std::ssize(level.indices),
            "sparse level {} has a segment out of range", depth);
    for (int i = first; i < last; ++i) {
      require(level.indices[i] >= 0 && level.indices[i] < size, "sparse level {} has an index out of range",
              depth);
      self(depth + 1, i, offset + level.indices[i] * stride);
    }
  };
  if (!empty) descend(0, 0, 0);
}

Tensor densify(const Tensor& sparse) {
  Type type = sparse.type;
  type.sparsity = nullptr;
  const size_t element_bytes = sparse_element_bytes(type);
  std::vector<uint8_t> bytes(type.byte_size());
  const uint8_t* stored = sparse.data.data();
  for_each_stored(sparse, [&](int64_t position) {
    std::memcpy(&bytes[position * element_bytes], stored, element_bytes);
    stored += element_bytes;
  });
  return {std::move(type), Bytes(std::move(bytes))};
}

}  // namespace circlet
