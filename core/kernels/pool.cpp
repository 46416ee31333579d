#include "kernels/pool.h"

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// The inputs [first, last) under one output.
std::pair<int, int> covered(const WindowAxis& axis, int out) {
  const auto inside = [&](int tap) { return std::clamp<int64_t>(axis.position(out, tap), 0, axis.input); };
  return {inside(0), inside(axis.kernel)};
}

// Pools kVectors vectors of channels from `first`, of which the last has `lanes` lanes.
template <Pool kKind, int kVectors>
HWY_INLINE void pool_channels(const Pixels<const float>& area, int first, int lanes, Clamp limits,
                              float* output) {
  Floats totals[kVectors];
  CIRCLET_UNROLLED for (Floats& total : totals) total = splat(kKind == Pool::kMax ? Clamp{}.min : 0);
  for (int y = 0; y < area.height; ++y) {
    const float* pixel = area.at(y, 0) + first;
    CIRCLET_ROLLED for (int x = 0; x < area.width; ++x, pixel = advanced(pixel, area.x_step)) {
      CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats value = load(pixel + v * kLanes<float>, lanes);
        if constexpr (kKind == Pool::kAverage) totals[v] += value;
        if constexpr (kKind == Pool::kMax) totals[v] = greater(value, totals[v]);
        if constexpr (kKind == Pool::kL2) totals[v] = multiply_add(value, value, totals[v]);
      }
    }
  }
  CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
    if constexpr (kKind != Pool::kMax) totals[v] /= splat<float>(area.height * area.width);
    if constexpr (kKind == Pool::kL2) totals[v] = hn::Sqrt(totals[v]);
    store(clamped(totals[v], splat(limits.min), splat(limits.max)), output + first + v * kLanes<float>,
          lanes);
  }
}

template <Pool kKind>
void pool_as(Window window, int channels, const float* input, Clamp limits, float* output) {
  constexpr int kWidth = kLanes<float>;
  const Pixels<const float> images{.data = input, .y_step = window.x.input * channels, .x_step = channels};
  for (int batch = 0; batch < window.batches; ++batch) {
    for (int y = 0; y < window.y.output; ++y) {
      const auto [top, bottom] = covered(window.y, y);
      for (int x = 0; x < window.x.output; ++x, output += channels) {
        const auto [left, right] = covered(window.x, x);
        const Pixels<const float> area{images.at(batch * window.y.input + top, left), bottom - top,
                                       right - left, images.y_step, images.x_step};
        int c = 0;
        for (; c + 4 * kWidth <= channels; c += 4 * kWidth)
          pool_channels<kKind, 4>(area, c, kWidth, limits, output);
        for (; c < channels; c += kWidth) pool_channels<kKind, 1>(area, c, channels - c, limits, output);
      }
    }
  }
}

}  // namespace

void pool(Pool kind, const Window& window, int channels, const float* input, Clamp limits, float* output) {
  switch (kind) {
    case Pool::kAverage:
      return pool_as<Pool::kAverage>(window, channels, input, limits, output);
    case Pool::kMax:
      return pool_as<Pool::kMax>(window, channels, input, limits, output);
    case Pool::kL2:
      return pool_as<Pool::kL2>(window, channels, input, limits, output);
  }
}

}  // namespace circlet::kernels
