// Statistics of each column of a matrix.
#pragma once

#include <span>

namespace circlet::kernels {

// Takes `values` as rows as long as `min`, `max` and `sum`, of which the last may be short, and folds them
// into those three. `min` and `max` ignore NaN.
void accumulate_columns(std::span<const float> values, size_t columns, float* min, float* max, float* sum);

}  // namespace circlet::kernels
