// A tile is one vector of channels in a few neighbouring pixels, which share most of what they load.
// For each vector of channels, the packed weights hold the bias and then the taps, row by row.
// An integer step is one channel of two or four rows, so those rows are first interleaved into one.
#include "kernels/depthwise.h"

#include <algorithm>
#include <array>
#include <cstring>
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
  int height;  // In steps.
  int width;
  ptrdiff_t row_step;
  ptrdiff_t patch_step;
  ptrdiff_t output_step;
  Clamp clamp;
};

// Adds one row of taps. Each input is loaded once, for all the pixels whose window holds it.
template <class Operand, int kWidth, int kStride, int kPixels, class T>
HWY_INLINE void add_taps(const T* input, ptrdiff_t step, const T* weights, Vector<T> (&sums)[kPixels]) {
  Vector<Operand> taps[kWidth];
  CIRCLET_UNROLLED for (int k = 0; k < kWidth; ++k) {
    taps[k] = hn::BitCast(kTag<Operand>, load(weights + k * kLanes<T>));
  }
  CIRCLET_UNROLLED for (int x = 0; x < (kPixels - 1) * kStride + kWidth; ++x) {
    const Vector<Operand> value = hn::BitCast(kTag<Operand>, load(input));
    input = advanced(input, step);
    CIRCLET_UNROLLED for (int p = 0; p < kPixels; ++p) {
      const int k = x - p * kStride;
      if (k >= 0 && k < kWidth) sums[p] = multiply_add(value, taps[k], sums[p]);
    }
  }
}

// All the channels of kPixels pixels. A kWidth of 0 stands for any width and stride.
template <class Operand, int kWidth, int kStride, int kPixels, class T = Sum<Operand>>
void depthwise_tile(const DepthwiseTile<T>& tile, const T* patch, T* output) {
  constexpr bool kIsFloat = std::is_same_v<Operand, float>;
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
        add_taps<Operand, kWidth, kStride>(row, channels, weights, sums);
        weights = advanced(weights, kWidth * kLanes<T>);
      } else {
        CIRCLET_ROLLED for (int k = 0; k < tile.width; ++k, weights += kLanes<T>) {
          add_taps<Operand, 1, 1>(row + k * channels, tile.patch_step, weights, sums);
        }
      }
      row = advanced(row, tile.row_step);
    }
    while (--rows > 0);

    if constexpr (kIsFloat) {
      const Floats min = splat(tile.clamp.min), max = splat(tile.clamp.max);
      CIRCLET_UNROLLED for (auto& sum : sums) sum = clamped(sum, min, max);
    }
    const auto store_sums = [&](int lanes) __attribute__((always_inline)) {
      const ptrdiff_t step = tile.output_step;
      T* to = output + c;
      CIRCLET_UNROLLED for (const auto& sum : sums) {
        store(sum, to, lanes);
        to = advanced(to, step);
      }
    };
    !kIsFloat || c + kLanes<T> <= channels ? store_sums(kLanes<T>) : store_sums(channels - c);
  }
}

// The tiles of 1, 2 … kMostPixels pixels.
template <class Operand, int kWidth, int kStride>
constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array{depthwise_tile<Operand, kWidth, kStride, kIndex + 1>...};
}(std::make_integer_sequence<int, kMostPixels>());

template <class Operand>
const auto& tiles_for(int width, int stride) {
  if constexpr (!std::is_same_v<Operand, double>) {
    if (width == 3 && stride == 1) return kTiles<Operand, 3, 1>;
    if (width == 3 && stride == 2) return kTiles<Operand, 3, 2>;
    if (width == 5 && stride == 1) return kTiles<Operand, 5, 1>;
    if (width == 5 && stride == 2) return kTiles<Operand, 5, 2>;
  }
  return kTiles<Operand, 0, 0>;
}

// The first `size` operands of a step's rows, as steps. Where the rows run out, the last stands in.
template <class Operand>
void interleave(const Operand* first, ptrdiff_t row_step, int rows, int size, int32_t* steps) {
  const Operand* row[kStep<Operand>];
  CIRCLET_UNROLLED for (int r = 0; r < kStep<Operand>; ++r) row[r] = first + std::min(r, rows - 1) * row_step;
  const auto zip = []<class V>(V a, V b) {
    const hn::DFromV<V> tag;
    return std::array{hn::BitCast(kTag<int16_t>, hn::InterleaveLower(tag, a, b)),
                      hn::BitCast(kTag<int16_t>, hn::InterleaveUpper(tag, a, b))};
  };
  const auto put = [&](const auto& pair) {
    store(hn::BitCast(kTag<int32_t>, pair[0]), steps);
    store(hn::BitCast(kTag<int32_t>, pair[1]), steps + 4);
    steps = advanced(steps, 8);
  };
  CIRCLET_ROLLED for (int i = 0; i < size; i += kLanes<Operand>) {
    const auto upper = zip(load(row[0] + i), load(row[1] + i));
    if constexpr (kStep<Operand> == 2) {
      put(upper);
    } else {
      const auto lower = zip(load(row[2] + i), load(row[3] + i));
      put(zip(upper[0], lower[0]));
      put(zip(upper[1], lower[1]));
    }
  }
}

}  // namespace

template <class Operand>
void PackedDepthwise<Operand>::pack(const Matrix& weights, int patch_rows,
                                    std::span<const Sum<Operand>> bias) {
  constexpr int kWidth = kLanes<Sum<Operand>>;
  channels_ = weights.rows;
  height_ = patch_rows;
  width_ = weights.columns / patch_rows;
  const int vectors_each = 1 + divide_up(height_, kStep<Operand>) * width_;
  const int size = checked_int(int64_t{round_up(channels_, kWidth)} * vectors_each);
  auto* const vectors = vectors_.reserve<Sum<Operand>>(size);
  std::fill_n(vectors, size, 0);
  for (int c = 0; c < channels_; ++c) {
    Sum<Operand>* const lane = vectors + c / kWidth * kWidth * vectors_each + c % kWidth;
    if (!bias.empty()) lane[0] = bias[c];
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        const auto weight = static_cast<Operand>(
            static_cast<Sum<Operand>>(hn::GetLane(flushed(splat(weights(c, y * width_ + x))))));
        auto* const step =
            reinterpret_cast<std::byte*>(lane + (1 + y / kStep<Operand> * width_ + x) * kWidth);
        std::memcpy(step + y % kStep<Operand> * sizeof weight, &weight, sizeof weight);
      }
    }
  }
}

template <class Operand>
void PackedDepthwise<Operand>::apply(const Patches<Operand>& patches, const Pixels<Sum<Operand>>& output,
                                     const Epilogue& epilogue) const {
  using T = Sum<Operand>;
  const int row_size = (output.width - 1) * patches.origins.x_step + width_ * channels_;
  const DepthwiseTile<T> tile{
      .weights = vectors_.data<T>(),
      .channels = channels_,
      .height = divide_up(height_, kStep<Operand>),
      .width = width_,
      .row_step = kStep<Operand> == 1 ? patches.row_step : round_up(row_size, kLanes<Operand>),
      .patch_step = patches.origins.x_step,
      .output_step = output.x_step,
      .clamp = epilogue.clamp};
  const auto& tiles = tiles_for<Operand>(width_, tile.patch_step / channels_);
  // Even tiles, since a small one is slow: 9 pixels are 5 + 4, not 8 + 1.
  const int even = divide_up(output.width, divide_up(output.width, kMostPixels));
  for (int y = 0; y < output.height; ++y) {
    const T* steps = nullptr;
    if constexpr (kStep<Operand> == 1) {
      steps = patches.origins.at(y, 0);
    } else {
      thread_local Buffer buffer;
      T* const rows = buffer.reserve<T>(checked_int(int64_t{tile.height} * tile.row_step + kLanes<T>));
      for (int row = 0; row < height_; row += kStep<Operand>) {
        interleave(patches.origins.at(y, 0) + row * patches.row_step, patches.row_step, height_ - row,
                   row_size, rows + row / kStep<Operand> * tile.row_step);
      }
      steps = rows;
    }
    for (int x = 0; x < output.width; x += even) {
      tiles[std::min(even, output.width - x) - 1](tile, steps + x * tile.patch_step, output.at(y, x));
    }
  }
}

template class PackedDepthwise<float>;
template class PackedDepthwise<uint8_t>;
template class PackedDepthwise<int16_t>;
template class PackedDepthwise<double>;

}  // namespace circlet::kernels
