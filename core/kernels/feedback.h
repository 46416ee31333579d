// Rounding with error feedback, as GPTQ does it, for many rows of weights at once.
#pragma once

#include <span>

#include "kernels/layout.h"

namespace circlet::kernels {

// Each lane is one row of weights on one grid. Tables have a row of `count` lanes for each of their indices.
struct RoundingLanes {
  static constexpr int kMultiple = 16;  // Of `count`.

  int count;
  const float* weights;  // By column.
  // By column. z − Lᵀ·Δ over the columns that are already rounded; then Δ, the rounded less the given weight.
  float* state;
  // By block. The grid is step × [lowest, lowest + span].
  const float* steps;
  const float* lowest;
  float span;
  const float* feedback;  // 1, or 0 to round to the nearest.
  float* costs;           // ‖Lᵀ·Δ − z‖², added to.
};

// Rounds the columns from `first` that `factor`, a block on the diagonal of L, covers, the last one first.
void round_with_feedback(const Matrix& factor, int first, std::span<const int> block_of_column,
                         const RoundingLanes& lanes);

// y += scale·x
void add_scaled(std::span<float> y, const float* x, float scale);

}  // namespace circlet::kernels
