#include "kernels/loop_nest.h"

#include <algorithm>
#include <utility>

namespace circlet::kernels {

LoopNest::LoopNest(std::span<const int> sizes, std::initializer_list<std::span<const int64_t>> strides) {
  if (std::ranges::contains(sizes, 0)) {
    rows.size = 0;
    return;
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    Loop loop{sizes[axis]};
    std::ranges::transform(strides, loop.steps.begin(), [&](auto array) { return array[axis]; });
    if (!outer.empty() && outer.back().steps == offsets_after({}, loop, loop.size)) {
      loop.size *= outer.back().size;
      outer.pop_back();
    }
    outer.push_back(loop);
  }
  pop_columns();
  pop_columns();
}

Loop LoopNest::pop_columns() {
  const Loop innermost = std::exchange(columns, std::exchange(rows, {}));
  if (!outer.empty()) {
    rows = outer.back();
    outer.pop_back();
  }
  return innermost;
}

}  // namespace circlet::kernels
