#include "kernels/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

namespace circlet::kernels {
namespace {

// Passes common sizes as constants, so that memcpy becomes one load and one store.
void with_constant_size(size_t bytes, const auto& body) {
  if (bytes == 1) return body(std::integral_constant<size_t, 1>());
  if (bytes == 2) return body(std::integral_constant<size_t, 2>());
  if (bytes == 4) return body(std::integral_constant<size_t, 4>());
  body(bytes);
}

// Steps are in bytes. Columns go in strips, so that a transposition stays in cache.
void copy_block(const uint8_t* from, const Loop rows, const Loop columns, auto bytes, uint8_t* to) {
  const bool fills = columns.steps[0] == 0 && columns.steps[1] == bytes && bytes <= 4;
  const ptrdiff_t strip = rows.steps[0] == bytes && !fills ? 32 : columns.size;
  for (ptrdiff_t first = 0; first < columns.size; first += strip) {
    const ptrdiff_t count = std::min(strip, columns.size - first);
    for (ptrdiff_t row = 0; row < rows.size; ++row) {
      const uint8_t* __restrict source = from + row * rows.steps[0] + first * columns.steps[0];
      uint8_t* __restrict target = to + row * rows.steps[1] + first * columns.steps[1];
      if (fills) {
        for (ptrdiff_t i = 0; i < count; ++i) std::memcpy(target + i * bytes, source, bytes);
      } else {
#pragma clang loop vectorize(disable) unroll_count(4)
        for (ptrdiff_t i = 0; i < count; ++i) {
          copy_run(source + i * columns.steps[0], bytes, target + i * columns.steps[1]);
        }
      }
    }
  }
}

Loop in_bytes(const Loop& loop, size_t element_bytes) {
  return {loop.size, offsets_after({}, loop, static_cast<ptrdiff_t>(element_bytes))};
}

}  // namespace

StridedCopy::StridedCopy(LoopNest nest, size_t element_bytes)
    : nest_(std::move(nest)), element_bytes_(element_bytes), run_bytes_(element_bytes) {
  if (nest_.columns.steps == Offsets{1, 1}) {
    run_bytes_ *= nest_.pop_columns().size;
    return;
  }
  // The columns write in order; let the rows read in order.
  const auto reads_in_order = [](const Loop& loop) { return loop.steps[0] == 1; };
  const auto found = std::ranges::find_if(nest_.outer, reads_in_order);
  if (found != nest_.outer.end()) std::swap(*found, nest_.rows);
}

void StridedCopy::run(const uint8_t* from, uint8_t* to) const {
  const Loop rows = in_bytes(nest_.rows, element_bytes_);
  const Loop columns = in_bytes(nest_.columns, element_bytes_);
  const auto size = static_cast<ptrdiff_t>(element_bytes_);
  nest_.for_each_block([&](Offsets at) {
    with_constant_size(run_bytes_, [&](auto bytes) {
      copy_block(from + at[0] * size, rows, columns, bytes, to + at[1] * size);
    });
  });
}

void gather_rows(const uint8_t* from, std::span<const int64_t> indices, size_t row_bytes, uint8_t* to) {
  if (row_bytes == 0) return;
  with_constant_size(row_bytes, [&](auto bytes) {
    for (size_t i = 0; i < indices.size(); ++i) copy_run(from + indices[i] * bytes, bytes, to + i * bytes);
  });
}

void select(const LoopNest& nest, size_t element_bytes, const uint8_t* condition, const uint8_t* yes,
            const uint8_t* no, uint8_t* result) {
  const auto [count, steps] = nest.columns;
  nest.for_each_row([&](Offsets at) {
    with_constant_size(element_bytes, [&](auto bytes) {
      const uint8_t* flags = condition + at[0];
      for (ptrdiff_t i = 0; i < count; ++i) {
        const uint8_t* chosen = flags[i * steps[0]] != 0 ? yes + (at[1] + i * steps[1]) * bytes
                                                         : no + (at[2] + i * steps[2]) * bytes;
        std::memcpy(result + (at[3] + i) * bytes, chosen, bytes);
      }
    });
  });
}

}  // namespace circlet::kernels
