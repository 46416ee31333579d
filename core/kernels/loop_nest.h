// Nested loops that step through up to four strided arrays together.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace circlet::kernels {

// One position, or one step, in each array.
using Offsets = std::array<ptrdiff_t, 4>;

struct Loop {
  ptrdiff_t size = 1;
  Offsets steps{};
};

inline Offsets offsets_after(Offsets offsets, const Loop& loop, ptrdiff_t turns = 1) {
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += turns * loop.steps[i];
  return offsets;
}

class LoopNest {
 public:
  // One loop an axis, but axes of size 1 are dropped and neighbours that step as one are merged.
  LoopNest(std::span<const int> sizes, std::initializer_list<std::span<const int64_t>> strides);

  std::vector<Loop> outer;  // Outermost first.
  Loop rows;
  Loop columns;

  // Takes the innermost loop away, and returns it.
  Loop pop_columns();

  // Calls body(offsets) at the start of each block of rows and columns.
  void for_each_block(const auto& body, size_t depth = 0, Offsets at = {}) const {
    if (depth == outer.size()) return body(at);
    for (ptrdiff_t i = 0; i < outer[depth].size; ++i) {
      for_each_block(body, depth + 1, offsets_after(at, outer[depth], i));
    }
  }

  void for_each_row(const auto& body) const {
    for_each_block([&](Offsets at) {
      for (ptrdiff_t row = 0; row < rows.size; ++row) body(offsets_after(at, rows, row));
    });
  }

  void for_each(const auto& body) const {
    for_each_row([&](Offsets at) {
      for (ptrdiff_t column = 0; column < columns.size; ++column) body(offsets_after(at, columns, column));
    });
  }
};

}  // namespace circlet::kernels
