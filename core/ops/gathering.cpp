// Operators that pick rows of a tensor by index.
#include "ir/encoding.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

std::span<const int64_t> checked_indices(const Slot& indices, int64_t size) {
  for (const int64_t index : indices.values<int64_t>()) checked_index(index, size);
  return indices.values<int64_t>();
}

// The first `batch_axes` axes are shared by the input and the indices.
struct GatherAxes {
  explicit GatherAxes(const Call& call) {
    const Shape& indices = call.operand("indices").shape();
    const bool has_options = call.options().has("axis");
    axis = call.operand("input").shape().axis(has_options ? call.options().integer("axis") : 0);
    const int listed = has_options ? call.options().integer("batch_dims") : 0;
    batch_axes = listed < 0 ? listed + indices.rank() : listed;
    require(batch_axes >= 0 && batch_axes <= std::min(axis, indices.rank()),
            "batch_dims is {}, which is past the axis or the rank of the indices", listed);
  }

  int axis;
  int batch_axes;
};

std::vector<Shape> gather_shape(const Call& call) {
  const Shape& input = call.operand("input").shape();
  const Shape& indices = call.operand("indices").shape();
  const auto [axis, batch_axes] = GatherAxes(call);
  Shape shape = input.slice(0, axis);
  for (int i = 0; i < batch_axes; ++i) shape[i] = common_size(shape[i], indices[i], "the batch size");
  return {
      joined(joined(shape, indices.slice(batch_axes, indices.rank())), input.slice(axis + 1, input.rank()))};
}

Run gather(const Call& call) {
  const Slot& input = call.operand("input");
  const Slot& indices = call.operand("indices");
  const Shape& shape = input.shape();
  const auto [axis, batch_axes] = GatherAxes(call);
  const int64_t tables = shape.count(0, axis);
  const int64_t tables_a_batch = shape.count(batch_axes, axis);
  const auto picks = static_cast<size_t>(indices.shape().count(batch_axes, indices.shape().rank()));
  const size_t row_bytes = shape.count(axis + 1, shape.rank()) * common_element_bytes(input, call.result());
  return [=, rows = shape[axis], &input, &indices, &result = call.result()] {
    const std::span<const int64_t> all = checked_indices(indices, rows);
    for (int64_t table = 0; table < tables; ++table) {
      kernels::gather_rows(input.data + table * rows * row_bytes,
                           all.subspan(table / tables_a_batch * picks, picks), row_bytes,
                           result.data + table * picks * row_bytes);
    }
  };
}

// Decodes only the chosen rows of a quantized or half-precision table.
Run gather_and_decode(const Call& call) {
  const Slot& table = call.operand("input");
  const Quantization& grid = table.type.quantization;
  Type row{table.element(), {size_product(table.shape().count(1, table.shape().rank()), 1)}};
  const bool starts_on_bytes = bits_of(row.element) != 4 || row.shape[0] % 2 == 0;
  if (call.result().element() != Element::FLOAT32 || GatherAxes(call).axis != 0 || grid.blocks ||
      (grid.is_per_channel() && grid.axis != 0) || !starts_on_bytes) {
    return nullptr;
  }
  return [row, &table, &grid, &indices = call.operand("indices"), &result = call.result()] mutable {
    size_t done = 0;
    for (const int64_t index : indices.integers()) {
      checked_index(index, table.shape()[0]);
      if (!grid.scale.empty()) {
        const size_t channel = grid.is_per_channel() ? index : 0;
        row.quantization.scale.assign(1, grid.scale.at(channel));
        row.quantization.zero_point.assign(1, grid.zero_point_at(channel));
      }
      decode_reals(row, table.data + index * row.byte_size(),
                   result.values<float>().subspan(done, row.shape[0]));
      done += row.shape[0];
    }
  };
}

const Operator kGather{
    .code = Code::GATHER,
    .operands = {"input", operand::indices("indices")},
    .shape = gather_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(gather),
    .integer_kernel = gather_and_decode,
};

const Operator kEmbeddingLookup{
    .code = Code::EMBEDDING_LOOKUP,
    .operands = {operand::indices("indices"), "input"},
    .shape = gather_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving(gather),
    .integer_kernel = gather_and_decode,
};

// The last axis of the indices holds coordinates along the first axes of the input.
const Operator kGatherNd{
    .code = Code::GATHER_ND,
    .operands = {"input", operand::indices("indices")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& input = call.operand(0).shape();
      const Shape& indices = call.operand(1).shape();
      if (indices[-1] == kDynamic) return {Shape::unranked()};
      require(indices[-1] <= input.rank(), "{} coordinates are too many for rank {}", indices[-1],
              input.rank());
      return {joined(without_axis(indices, -1), input.slice(indices[-1], input.rank()))};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      const Slot& input = call.operand(0);
      const Slot& indices = call.operand(1);
      const Shape table = input.shape().slice(0, indices.shape()[-1]);
      const size_t row_bytes = input.shape().count(table.rank(), input.shape().rank()) *
                               common_element_bytes(input, call.result());
      std::vector<int64_t> rows(without_axis(indices.shape(), -1).count());
      return [=, &input, &indices, &result = call.result()] mutable {
        flatten_coordinates(indices.values<int64_t>(), table, rows);
        kernels::gather_rows(input.data, rows, row_bytes, result.data);
      };
    }),
};

}  // namespace
}  // namespace circlet
