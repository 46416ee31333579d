#include "kernels/plain_math.h"

#include <algorithm>
#include <cmath>

namespace circlet::kernels {

void absolute(std::span<const float> input, float* output) {
  std::ranges::transform(input, output, [](float x) { return std::abs(x); });
}

void negate(std::span<const float> input, float* output) {
  std::ranges::transform(input, output, [](float x) { return -x; });
}

void square(std::span<const float> input, float* output) {
  std::ranges::transform(input, output, [](float x) { return x * x; });
}

void cube(std::span<const float> input, float* output) {
  std::ranges::transform(input, output, [](float x) { return x * x * x; });
}

}  // namespace circlet::kernels
