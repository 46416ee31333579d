// One constant is stored in sparse form.
#include <algorithm>
#include <charconv>

#include "passes/operands.h"
#include "passes/pass.h"
#include "support/text.h"

namespace circlet {
namespace {

// One level of the traversal: how many coordinates it has, and how many bytes one of them moves.
struct Dimension {
  int size;
  int64_t stride;
  bool is_compressed = false;
};

std::vector<int> integers_of(const Flags& flags, std::string_view flag, const std::vector<int>& otherwise) {
  if (!flags.contains(flag)) return otherwise;
  std::vector<int> integers;
  for (const std::string& item : items_of(flags, flag)) {
    const auto [end, error] =
        std::from_chars(item.data(), item.data() + item.size(), integers.emplace_back());
    require(error == std::errc() && end == item.data() + item.size(), "--{} takes whole numbers, not {}",
            flag, quote(item));
  }
  return integers;
}

// Those of the shape, counted in blocks, and then those of a block.
std::vector<Dimension> dimensions_of(const Type& type, const Flags& flags, const std::vector<int>& blocks,
                                     const Axes& block_map) {
  const int rank = type.shape.rank();
  std::vector<std::string> formats(rank, "d");
  formats.back() = "s";
  if (flags.contains("sparsify_format")) formats = items_of(flags, "sparsify_format");
  require(
      formats.size() == rank && std::ranges::count(formats, "d") + std::ranges::count(formats, "s") == rank,
      "--sparsify_format needs d or s for each of the {} axes", rank);
  require(block_map.size() == blocks.size(), "--sparsify_block_map needs one axis for each block size");

  std::vector<Dimension> dimensions;
  for (int axis = 0; axis < rank; ++axis)
    dimensions.push_back(
        {type.shape[axis], type.shape.strides()[axis] * bits_of(type.element) / 8, formats[axis] == "s"});
  for (size_t i = 0; i < blocks.size(); ++i) {
    require(0 <= block_map[i] && block_map[i] < rank && std::ranges::count(block_map, block_map[i]) == 1,
            "--sparsify_block_map needs different axes below {}", rank);
    const Dimension whole = dimensions[block_map[i]];
    require(blocks[i] > 0 && whole.size % blocks[i] == 0, "blocks of {} do not divide the size {}", blocks[i],
            whole.size);
    dimensions[block_map[i]] = {whole.size / blocks[i], whole.stride * blocks[i], whole.is_compressed};
    dimensions.push_back({blocks[i], whole.stride});
  }
  return dimensions;
}

class Encoder {
 public:
  Encoder(const Tensor& dense, std::vector<Dimension> path)
      : path_(std::move(path)), element_bytes_(bits_of(dense.type.element) / 8) {
    for (const Dimension& level : path_)
      levels.push_back(level.is_compressed ? Sparsity::Level{.compressed = true, .segments = {0}}
                                           : Sparsity::Level{.dense_size = level.size});
    encode(0, dense.data.data());
  }

  std::vector<Sparsity::Level> levels;
  std::vector<uint8_t> values;

 private:
  // By bytes, so that −0.0 is stored.
  bool is_empty(size_t depth, const uint8_t* first) const {
    if (depth == path_.size()) return std::count(first, first + element_bytes_, 0) == element_bytes_;
    return std::ranges::all_of(std::views::iota(0, path_[depth].size),
                               [&](int i) { return is_empty(depth + 1, first + i * path_[depth].stride); });
  }

  void encode(size_t depth, const uint8_t* first) {
    if (depth == path_.size()) return values.append_range(std::span(first, element_bytes_));
    Sparsity::Level& level = levels[depth];
    for (int i = 0; i < path_[depth].size; ++i) {
      const uint8_t* part = first + i * path_[depth].stride;
      if (level.compressed && is_empty(depth + 1, part)) continue;
      if (level.compressed) level.indices.push_back(i);
      encode(depth + 1, part);
    }
    if (level.compressed) level.segments.push_back(static_cast<int>(level.indices.size()));
  }

  std::vector<Dimension> path_;
  int element_bytes_;
};

Tensor sparsified(const Tensor& dense, const Flags& flags) {
  const std::vector<int> blocks = integers_of(flags, "sparsify_block_size", {});
  const Axes block_map = integers_of(flags, "sparsify_block_map", all_axes(static_cast<int>(blocks.size())));
  const std::vector<Dimension> dimensions = dimensions_of(dense.type, flags, blocks, block_map);
  const Axes all = all_axes(static_cast<int>(dimensions.size()));
  const Axes order = integers_of(flags, "sparsify_traversal_order", all);
  const int rank = dense.shape().rank();
  require(std::ranges::is_permutation(order, all) &&
              std::ranges::is_partitioned(order, [&](int level) { return level < rank; }),
          "--sparsify_traversal_order must list the {} axes and then the {} block levels, each once", rank,
          blocks.size());

  Encoder encoder(dense, permuted(dimensions, order));
  Tensor sparse{dense.type, Bytes(std::move(encoder.values))};
  sparse.type.sparsity = std::make_shared<Sparsity>(order, block_map, std::move(encoder.levels));
  require(sparse.dense() == dense, "the sparse form does not decode to the tensor");
  return sparse;
}

void sparsify(Transformation& pass, Graph& graph) {
  const std::string& name = pass.flags.find("sparsify_tensor")->second;
  if (Value* value = graph.find(name)) {
    const Tensor dense = value->constant().dense();
    require(bits_of(dense.type.element) >= 8 && dense.shape().rank() > 0 && dense.count() > 0,
            "a tensor of {} cannot be sparse", to_string(dense.type));
    const Tensor sparse = sparsified(dense, pass.flags);
    value->type = sparse.type;
    value->data = sparse.data;
    ++pass.edits;
  }
  require(pass.edits > 0 || &graph != &pass.module.graphs.back(),
          "there is no tensor {}; another pass may have replaced it", quote(name));
}

const Pass kPassesForSparsify[]{
    {.name = "sparsify_tensor",
     .summary = "Stores the named constant in sparse form.",
     .argument = "NAME",
     .transform = sparsify,
     .phase = Phase::kStore},
    {.name = "sparsify_format",
     .summary =
         "For sparsify_tensor: d (dense) or s (sparse) for each axis. By default only the last is sparse.",
     .argument = "LIST"},
    {.name = "sparsify_block_size",
     .summary = "For sparsify_tensor: the sizes of a block. By default there are no blocks.",
     .argument = "LIST"},
    {.name = "sparsify_block_map",
     .summary = "For sparsify_tensor: the axis that each block size divides. By default 0, 1 and so on.",
     .argument = "LIST"},
    {.name = "sparsify_traversal_order",
     .summary = "For sparsify_tensor: the order of the axes, then of the block levels. By default ascending.",
     .argument = "LIST"},
};

}  // namespace
}  // namespace circlet
