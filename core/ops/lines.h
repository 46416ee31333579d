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

}  // namespace circlet
