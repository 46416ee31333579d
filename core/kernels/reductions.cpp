#include "kernels/reductions.h"

#include <cmath>

#include "kernels/elementwise.h"
#include "kernels/vector_math.h"

namespace circlet::kernels {
namespace {

// Writes exp(β·(x − peak)) and returns the sum.
float exponentials(std::span<const float> input, float peak, float beta, float* output) {
  Floats sum = splat(0.F);
  for_each_vector(input.size(), [&](size_t i, int lanes) __attribute__((always_inline)) {
    const Floats power = exp((load(&input[i], lanes) - splat(peak)) * splat(beta));
    store(power, output + i, lanes);
    sum += lanes == kLanes<float> ? power : hn::IfThenElseZero(hn::FirstN(kTag<float>, lanes), power);
  });
  return hn::ReduceSum(kTag<float>, sum);
}

void with_scalar(Binary function, const float* input, int size, float scalar, float* output) {
  binary(function, {input, 1, size}, {&scalar, 1, size, 0, 0}, {}, output);
}

}  // namespace

Extremes extremes(std::span<const float> values) {
  constexpr int kVectors = 4;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Floats min[kVectors], max[kVectors];
  CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) min[v] = splat(kInfinity), max[v] = splat(-kInfinity);
  const float* next = values.data();
  const float* const end = next + values.size();
  CIRCLET_ROLLED for (; end - next >= kVectors * kLanes<float>;
                      next = advanced(next, kVectors * kLanes<float>)) {
    CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
      const Floats x = load(next + v * kLanes<float>);
      min[v] = lesser(x, min[v]);
      max[v] = greater(x, max[v]);
    }
  }
  Extremes found{hn::ReduceMin(kTag<float>, hn::Min(hn::Min(min[0], min[1]), hn::Min(min[2], min[3]))),
                 hn::ReduceMax(kTag<float>, hn::Max(hn::Max(max[0], max[1]), hn::Max(max[2], max[3])))};
  for (; next != end; ++next) found = {std::min(found.min, *next), std::max(found.max, *next)};
  return found;
}

bool has_nan(std::span<const float> values) {
  auto found = hn::MaskFalse(kTag<float>);
  for_each_vector(values.size(), [&](size_t i, int lanes) {
    const Floats x = load(&values[i], lanes);
    found = hn::Or(found, x != x);
  });
  return !hn::AllFalse(kTag<float>, found);
}

void softmax(std::span<const float> input, float beta, float* output) {
  const Extremes range = extremes(input);
  const float sum = exponentials(input, beta < 0 ? range.min : range.max, beta, output);
  with_scalar(Binary::kMultiply, output, input.size(), 1 / sum, output);
}

void log_softmax(std::span<const float> input, float* output) {
  const float peak = extremes(input).max;
  const float sum = exponentials(input, peak, 1, output);
  with_scalar(Binary::kSubtract, input.data(), input.size(), peak, output);
  with_scalar(Binary::kSubtract, output, input.size(), std::log(sum), output);
}

}  // namespace circlet::kernels
