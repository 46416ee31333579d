// The matrix product under every dense layer: patches of an image times weights that were packed once.
#pragma once

#include <span>

#include "kernels/buffer.h"
#include "kernels/operands.h"

namespace circlet::kernels {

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
  // `weights` has one row an output channel, made of `patch_rows` equal parts, none empty. `bias` may be
  // empty.
  void pack(const Matrix& weights, int patch_rows, std::span<const Sum<Operand>> bias = {});

  // Each row of a patch must be readable to the end of its last step.
  void apply(const Patches<Operand>& patches, const Pixels<Sum<Operand>>& output,
             const Epilogue& epilogue = {}) const;

 private:
  Buffer panels_;
  int outputs_ = 0;
  int patch_rows_ = 0;
  int steps_ = 0;  // In one row of a patch.
};

}  // namespace circlet::kernels
