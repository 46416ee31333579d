// Float functions of each element that the compiler vectorises by itself.
#pragma once

#include <span>

namespace circlet::kernels {

using FloatMap = void (*)(std::span<const float> input, float* output);

void absolute(std::span<const float> input, float* output);
void negate(std::span<const float> input, float* output);
void square(std::span<const float> input, float* output);
void cube(std::span<const float> input, float* output);

}  // namespace circlet::kernels
