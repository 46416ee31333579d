// Moves elements of any type, as bytes. Sources and targets do not overlap.
#pragma once

#include "kernels/loop_nest.h"

namespace circlet::kernels {

// Transposes, slices, reverses, broadcasts or fills, as the strides say.
class StridedCopy {
 public:
  // The nest steps through the source and the target, in elements.
  StridedCopy(LoopNest nest, size_t element_bytes);

  void run(const uint8_t* from, uint8_t* to) const;

 private:
  LoopNest nest_;
  size_t element_bytes_;
  size_t run_bytes_;  // What lies side by side in both.
};

// Row i of `to` is row indices[i] of `from`.
void gather_rows(const uint8_t* from, std::span<const int64_t> indices, size_t row_bytes, uint8_t* to);

// condition ? yes : no. The nest steps through those three and the result.
void select(const LoopNest& nest, size_t element_bytes, const uint8_t* condition, const uint8_t* yes,
            const uint8_t* no, uint8_t* result);

}  // namespace circlet::kernels
