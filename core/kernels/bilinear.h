#pragma once

#include <span>

namespace circlet::kernels {

// An output position lies `fraction` of the way from one input position to another.
struct Interpolation {
  int from;
  int to;
  float fraction;
};

// Resizes one image, `width` pixels wide, with one Interpolation for each output row and column.
// `scratch` has room for two output rows.
void resize_bilinear(const float* image, int width, int channels, std::span<const Interpolation> rows,
                     std::span<const Interpolation> columns, float* scratch, float* output);

}  // namespace circlet::kernels
