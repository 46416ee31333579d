// Moves elements of any type, as bytes. Sources and targets do not overlap.
#pragma once

#include <cstring>

#include "kernels/loop_nest.h"

namespace circlet::kernels {

// In WebAssembly memcpy leaves the compiled code, which short runs do not repay.
inline void copy_run(const uint8_t* from, size_t bytes, uint8_t* to) {
  constexpr size_t kVector = 16;
  if (bytes < kVector || bytes > 32 * kVector) {
    std::memcpy(to, from, bytes);
    return;
  }
#pragma clang loop unroll(disable)
  for (size_t i = 0; i + kVector < bytes; i += kVector) {
    std::memcpy(to + i, from + i, kVector);
    asm("" : "+r"(i));  // Or LLVM makes a memcpy of the loop again.
  }
  std::memcpy(to + bytes - kVector, from + bytes - kVector, kVector);
}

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
