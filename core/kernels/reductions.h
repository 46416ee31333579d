// Float functions of a whole span.
#pragma once

#include <span>

namespace circlet::kernels {

struct Extremes {
  float min;
  float max;
};

// Ignores NaN. With nothing else in the span, min is +∞ and max is −∞.
Extremes extremes(std::span<const float> values);

bool has_nan(std::span<const float> values);

// exp(β·xᵢ) / Σ exp(β·xⱼ)
void softmax(std::span<const float> input, float beta, float* output);

// xᵢ − ln Σ exp(xⱼ). The output is not the input.
void log_softmax(std::span<const float> input, float* output);

}  // namespace circlet::kernels
