// A tile is one vector of channels in a few neighbouring pixels, which share most of what they load.
// For each vector of channels, the packed weights hold the bias and then the taps, row by row.
#include "kernels/depthwise.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/simd.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

constexpr int kMostPixels = 8;

template <class T>
struct DepthwiseTile {
  const T* weights;
  int channels;
  int height;
  int width;
  ptrdiff_t row_step;
  ptrdiff_t patch_step;
  ptrdiff_t output_step;
  Clamp clamp;
};

// Adds one row of taps. Each input is loaded once, for all the pixels whose window holds it.
template <int kWidth, int kStride, int kPixels, class T>
HWY_INLINE void add_taps(const T* input, ptrdiff_t step, const T* weights, Vector<T> (&sums)[kPixels]) {
  Vector<T> taps[kWidth];
  CIRCLET_UNROLLED for (int k = 0; k < kWidth; ++k) taps[k] = load(weights + k * kLanes<T>);
  CIRCLET_UNROLLED for (int x = 0; x < (kPixels - 1) * kStride + kWidth; ++x) {
    const Vector<T> value = load(input);
    input = advanced(input, step);
    CIRCLET_UNROLLED for (int p = 0; p < kPixels; ++p) {
      const int k = x - p * kStride;
      if (k >= 0 && k < kWidth) sums[p] = multiply_add(value, taps[k], sums[p]);
    }
  }
}

// All the channels of kPixels pixels. A kWidth of 0 stands for any width and stride.
template <int kWidth, int kStride, int kPixels, class T>
void depthwise_tile(const DepthwiseTile<T>& tile, const T* patch, T* output) {
  const int channels = tile.channels;
  const T* weights = tile.weights;
  for (int c = 0; c < channels; c += kLanes<T>) {
    Vector<T> sums[kPixels];
    CIRCLET_UNROLLED for (auto& sum : sums) sum = load(weights);
    weights += kLanes<T>;
    const T* row = patch + c;
    int rows = tile.height;
    CIRCLET_ROLLED do {
      if constexpr (kWidth > 0) {
        add_taps<kWidth, kStride>(row, channels, weights, sums);
        weights = advanced(weights, kWidth * kLanes<T>);
      } else {
        CIRCLET_ROLLED for (int k = 0; k < tile.width; ++k, weights += kLanes<T>) {
          add_taps<1, 1>(row + k * channels, tile.patch_step, weights, sums);
        }
      }
      row = advanced(row, tile.row_step);
    }
    while (--rows > 0);

    const Vector<T> min = splat<T>(tile.clamp.min), max = splat<T>(tile.clamp.max);
    const auto store_sums = [&](int lanes) __attribute__((always_inline)) {
      const ptrdiff_t step = tile.output_step;
      T* to = output + c;
      CIRCLET_UNROLLED for (const auto& sum : sums) {
        store(clamped(sum, min, max), to, lanes);
        to = advanced(to, step);
      }
    };
    c + kLanes<T> <= channels ? store_sums(kLanes<T>) : store_sums(channels - c);
  }
}

// The tiles of 1, 2 … kMostPixels pixels.
template <class T, int kWidth, int kStride>
constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array{depthwise_tile<kWidth, kStride, kIndex + 1, T>...};
}(std::make_integer_sequence<int, kMostPixels>());

template <class T>
const auto& tiles_for(int width, int stride) {
  if constexpr (std::is_same_v<T, float>) {
    if (width == 3 && stride == 1) return kTiles<T, 3, 1>;
    if (width == 3 && stride == 2) return kTiles<T, 3, 2>;
    if (width == 5 && stride == 1) return kTiles<T, 5, 1>;
    if (width == 5 && stride == 2) return kTiles<T, 5, 2>;
  }
  return kTiles<T, 0, 0>;
}

}  // namespace

template <class Operand>
void PackedDepthwise<Operand>::pack(const Matrix& weights, int patch_rows, std::span<const float> bias) {
  constexpr int kWidth = kLanes<Operand>;
  channels_ = weights.rows;
  height_ = patch_rows;
  width_ = weights.columns / patch_rows;
  const int size = checked_int(int64_t{round_up(channels_, kWidth)} * (1 + weights.columns));
  Operand* const vectors = vectors_.reserve<Operand>(size);
  std::fill_n(vectors, size, 0);
  for (int c = 0; c < channels_; ++c) {
    Operand* const lane = vectors + c / kWidth * kWidth * (1 + weights.columns) + c % kWidth;
    if (!bias.empty()) lane[0] = bias[c];
    for (int tap = 0; tap < weights.columns; ++tap) lane[(1 + tap) * kWidth] = weights(c, tap);
  }
}

template <class Operand>
void PackedDepthwise<Operand>::apply(const Patches<Operand>& patches, const Pixels<Operand>& output,
                                     const Epilogue& epilogue) const {
  const DepthwiseTile<Operand> tile{.weights = vectors_.data<Operand>(),
                                    .channels = channels_,
                                    .height = height_,
                                    .width = width_,
                                    .row_step = patches.row_step,
                                    .patch_step = patches.origins.x_step,
                                    .output_step = output.x_step,
                                    .clamp = epilogue.clamp};
  const auto& tiles = tiles_for<Operand>(width_, tile.patch_step / channels_);
  // Even tiles, since a small one is slow: 9 pixels are 5 + 4, not 8 + 1.
  const int even = divide_up(output.width, divide_up(output.width, kMostPixels));
  for (int y = 0; y < output.height; ++y) {
    for (int x = 0; x < output.width; x += even) {
      tiles[std::min(even, output.width - x) - 1](tile, patches.origins.at(y, x), output.at(y, x));
    }
  }
}

template class PackedDepthwise<float>;
template class PackedDepthwise<double>;

}  // namespace circlet::kernels
