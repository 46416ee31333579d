// Folds the axes of a tensor with a sum, a product or an extreme.
#pragma once

#include "kernels/loop_nest.h"

namespace circlet::kernels {

enum class Fold : uint8_t { kSum, kProduct, kMax, kMin };

// The nest steps through the dense input and through the output, whose step is 0 along folded axes.
// Integers wrap around.
void fold(Fold kind, const LoopNest& nest, const float* input, std::span<float> output);
void fold(Fold kind, const LoopNest& nest, const int64_t* input, std::span<int64_t> output);

}  // namespace circlet::kernels
