// Float functions of each element. An output may be the very span of an input.
#pragma once

#include "kernels/layout.h"

namespace circlet::kernels {

enum class Unary : uint8_t {
  kElu,
  kErf,
  kExp,
  kGelu,
  kGeluTanh,  // The approximation by tanh.
  kHardSwish,
  kLogistic,
  kRsqrt,
  kSqrt,
  kTanh,
};

void unary(Unary function, const float* input, size_t size, float* output);

void clamp(const float* input, size_t size, Clamp limits, float* output);

enum class Binary : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kSquaredDifference,
  kPRelu,  // a where a ≥ 0, else a·b
};

// `a` and `b` have the shape of the contiguous output. A step of 0 broadcasts. Column steps are 0 or 1,
// and both 0 only for a single column.
void binary(Binary function, const Matrix& a, const Matrix& b, Clamp limits, float* output);

}  // namespace circlet::kernels
