// The matrix product under every dense layer: patches of an image times weights that were packed once.
#pragma once

#include <span>
#include <type_traits>

#include "kernels/buffer.h"
#include "kernels/layout.h"

namespace circlet::kernels {

// There are three kinds of arithmetic, named by their Operand: float; int16_t, for 8-bit codes; and
// double, which holds the integer sums of 16-bit codes exactly.
template <class Operand>
using Sum = std::conditional_t<std::is_integral_v<Operand>, int32_t, Operand>;

// The input of each output pixel: rows of the image, `row_step` apart, from origins.at(y, x).
template <class Operand>
struct Patches {
  Pixels<const Operand> origins;
  ptrdiff_t row_step = 0;
};

// What happens to a float sum on its way to memory: clamp(sum + addend).
struct Epilogue {
  const float* addend = nullptr;  // Laid out as the output is, and may be the output.
  Clamp clamp;
};

template <class Operand>
class PackedMatrix {
 public:
  // `weights` has one row an output channel, made of `patch_rows` equal parts. `bias` may be empty.
  void pack(const Matrix& weights, int patch_rows, std::span<const float> bias = {});

  // With int16_t, one element after each row of a patch must be readable.
  void apply(const Patches<Operand>& patches, const Pixels<Sum<Operand>>& output,
             const Epilogue& epilogue = {}) const;

 private:
  Buffer panels_;
  int outputs_ = 0;
  int patch_rows_ = 0;
  int steps_ = 0;  // In one row of a patch.
};

}  // namespace circlet::kernels
