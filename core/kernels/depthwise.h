#pragma once

#include <span>

#include "kernels/packed_matrix.h"

namespace circlet::kernels {

// The weights of a depthwise convolution, packed once.
template <class Operand>
class PackedDepthwise {
 public:
  // `weights` has one row a channel, made of `patch_rows` equal parts. `bias` may be empty.
  void pack(const Matrix& weights, int patch_rows, std::span<const Sum<Operand>> bias = {});

  // The image's pixels lie side by side, and the last is readable to the end of its last vector.
  // Integer sums are written in whole vectors.
  void apply(const Patches<Operand>& patches, const Pixels<Sum<Operand>>& output,
             const Epilogue& epilogue = {}) const;

 private:
  Buffer vectors_;
  int channels_ = 0;
  int height_ = 0;
  int width_ = 0;
};

}  // namespace circlet::kernels
