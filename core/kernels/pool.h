#pragma once

#include "kernels/layout.h"

namespace circlet::kernels {

enum class Pool : uint8_t { kAverage, kMax, kL2 };

// Pools NHWC floats over a window without dilation. Padding counts for nothing.
void pool(Pool kind, const Window& window, int channels, const float* input, Clamp limits, float* output);

}  // namespace circlet::kernels
