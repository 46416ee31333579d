#pragma once

#include "ops/sizes.h"

namespace circlet {

// The lines of a tensor that run along one axis.
struct Lines {
  Lines(const Shape& shape, int axis)
      : count(without_axis(shape, axis).count()),
        length(shape[axis]),
        step(shape.count(axis + 1, shape.rank())) {}

  int64_t count;
  int length;
  int64_t step;

  int64_t position(int64_t line, int index) const {
    return (line / step * length + index) * step + line % step;
  }
};

// Runs function(row, output row) along the last axis of the floats of the first operand. A scalar is one row.
Run on_rows(const Call& call, auto function) {
  const Shape& shape = call.operand(0).shape();
  return
      [function, length = shape.empty() ? 1 : shape[-1], &input = call.operand(0), &result = call.result()] {
        const std::span<const float> x = input.values<float>();
        float* const y = result.values<float>().data();
        for (size_t first = 0; first < x.size(); first += length)
          function(x.subspan(first, length), y + first);
      };
}

}  // namespace circlet
