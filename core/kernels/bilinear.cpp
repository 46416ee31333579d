#include "kernels/bilinear.h"

#include <cstddef>
#include <utility>

namespace circlet::kernels {
namespace {

inline void blend(const float* a, const float* b, float fraction, size_t count, float* __restrict output) {
  for (size_t i = 0; i < count; ++i) output[i] = a[i] * (1 - fraction) + b[i] * fraction;
}

// An input row at the output's width.
struct StretchedRow {
  float* values;
  int index = -1;
};

}  // namespace

void resize_bilinear(const float* image, int width, int channels, std::span<const Interpolation> rows,
                     std::span<const Interpolation> columns, float* scratch, float* output) {
  const size_t row_size = columns.size() * channels;
  const auto stretch = [&](StretchedRow& row, int index) {
    if (std::exchange(row.index, index) == index) return;
    const float* pixels = image + ptrdiff_t{index} * width * channels;
    float* target = row.values;
    for (const auto [from, to, fraction] : columns) {
      blend(pixels + from * channels, pixels + to * channels, fraction, channels, target);
      target += channels;
    }
  };

  StretchedRow upper{scratch};
  StretchedRow lower{scratch + row_size};
  for (const auto [from, to, fraction] : rows) {
    if (lower.index == from && upper.index != from) std::swap(upper, lower);
    stretch(upper, from);
    stretch(lower, to);
    blend(upper.values, lower.values, fraction, row_size, output);
    output += row_size;
  }
}

}  // namespace circlet::kernels
