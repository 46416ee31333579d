// Winograd's F(4×4, 3×3): a tile of 4×4 outputs is Aᵀ·[(G·g·Gᵀ) ⊙ (Bᵀ·d·B)]·A, for the filter g and the 6×6
// inputs d. That takes 36 multiplications where the direct method takes 144, and over many channels and
// tiles they are 36 matrix products. The points are 0, ±a, ±b and ∞, with b = 1/a = √2, which lose less to
// rounding than the usual ±1 and ±2.
#include "kernels/winograd.h"

#include <array>
#include <numbers>
#include <vector>

#include "kernels/simd.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

constexpr int kOut = 4;
constexpr int kIn = 6;
constexpr int kPoints = kIn * kIn;
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;

HWY_INLINE Floats scaled_add(float factor, Floats x, Floats sum) {
  return multiply_add(splat(factor), x, sum);
}

// Bᵀ·d
HWY_INLINE void spread_inputs(const auto& d, const auto& put) {
  const Floats d0 = d(0), d1 = d(1), d2 = d(2), d3 = d(3), d4 = d(4), d5 = d(5);
  const Floats even_a = scaled_add(-2, d2, d4), odd_a = scaled_add(-2, d1, d3) * splat(kA);
  const Floats even_b = scaled_add(-0.5F, d2, d4), odd_b = scaled_add(-0.5F, d1, d3) * splat(kB);
  put(0, scaled_add(-2.5F, d2, d0 + d4));
  put(1, even_a + odd_a);
  put(2, even_a - odd_a);
  put(3, even_b + odd_b);
  put(4, even_b - odd_b);
  put(5, scaled_add(-2.5F, d3, d1 + d5));
}

// Aᵀ·m
HWY_INLINE std::array<Floats, kOut> gather_outputs(const auto& m) {
  const Floats even_a = m(1) + m(2), odd_a = (m(1) - m(2)) * splat(kA);
  const Floats even_b = m(3) + m(4), odd_b = (m(3) - m(4)) * splat(kB);
  return {m(0) + even_a + even_b, odd_a + odd_b, scaled_add(0.5F, even_a, even_b + even_b),
          scaled_add(0.5F, odd_a, odd_b + odd_b) + m(5)};
}

// G
constexpr float kFilterRows[kIn][3] = {{1, 0, 0},
                                       {-2.F / 3, -kA * 2 / 3, -1.F / 3},
                                       {-2.F / 3, kA * 2 / 3, -1.F / 3},
                                       {1.F / 6, kB / 6, 1.F / 3},
                                       {1.F / 6, -kB / 6, 1.F / 3},
                                       {0, 0, 1}};

int count_tiles(const Window& window) {
  return window.batches * divide_up(window.y.output, kOut) * divide_up(window.x.output, kOut);
}

// A tile's first output.
struct Corner {
  int batch, y, x;

  Corner(const Window& window, int tile) {
    const int across = divide_up(window.x.output, kOut), down = divide_up(window.y.output, kOut);
    batch = tile / across / down;
    y = tile / across % down * kOut;
    x = tile % across * kOut;
  }
};

class Winograd final : public Layer {
 public:
  Winograd(const Filter& filter, std::span<const float> bias)
      : inputs_(filter.group_inputs()), outputs_(filter.weights.rows), zeros_(inputs_) {
    std::vector<float> plane(size_t{1} * outputs_ * inputs_);
    for (int point = 0; point < kPoints; ++point) {
      for (int o = 0; o < outputs_; ++o) {
        const float* const taps = &filter.weights(o, 0);
        for (int i = 0; i < inputs_; i += kLanes<float>) {
          Floats sum = splat(0.F);
          CIRCLET_UNROLLED for (int tap = 0; tap < 9; ++tap) {
            const float factor = kFilterRows[point / kIn][tap / 3] * kFilterRows[point % kIn][tap % 3];
            sum = scaled_add(factor, load(taps + tap * inputs_ + i), sum);
          }
          store(sum, &plane[o * inputs_ + i]);
        }
      }
      planes_[point].pack({plane.data(), outputs_, inputs_}, 1);
    }
    bias_.assign(bias.begin(), bias.end());
    bias_.resize(outputs_);
  }

  void run(const Window& window, const void* input, void* output, const Epilogue& epilogue) const override {
    // Wide layers take more tiles at once, since their weights come from further away.
    const int tiles = count_tiles(window), block = inputs_ * outputs_ > 32 * 32 ? 32 : 8;
    // The extra cache line keeps the 36 planes out of each other's cache sets.
    const ptrdiff_t spread_step = block * inputs_ + 16, product_step = block * outputs_ + 16;
    float* const spread = staging.reserve<float>(kPoints * spread_step);
    float* const products = summing.reserve<float>(kPoints * product_step);
    for (int first = 0; first < tiles; first += block) {
      const int count = std::min(block, tiles - first);
      for (int t = 0; t < count; ++t) {
        spread_tile(window, {window, first + t}, static_cast<const float*>(input), spread + t * inputs_,
                    spread_step);
      }
      for (int point = 0; point < kPoints; ++point) {
        planes_[point].apply({.origins = {spread + point * spread_step, 1, count, 0, inputs_}},
                             {products + point * product_step, 1, count, 0, outputs_});
      }
      for (int t = 0; t < count; ++t) {
        gather_tile(window, {window, first + t}, products + t * outputs_, product_step,
                    static_cast<float*>(output), epilogue);
      }
    }
  }

 private:
  void spread_tile(const Window& window, Corner corner, const float* image, float* to, ptrdiff_t step) const {
    const int channels = inputs_, height = window.y.input, width = window.x.input;
    const float* pixels[kIn][kIn];
    for (int i = 0; i < kIn; ++i) {
      for (int j = 0; j < kIn; ++j) {
        const int y = corner.y + i - window.y.padding, x = corner.x + j - window.x.padding;
        const bool inside = y >= 0 && y < height && x >= 0 && x < width;
        pixels[i][j] = inside ? image + ((corner.batch * height + y) * width + x) * channels : zeros_.data();
      }
    }
    for (int c = 0; c < channels; c += kLanes<float>) {
      Floats rows[kIn][kIn];
      CIRCLET_ROLLED for (int i = 0; i < kIn; ++i) {
        spread_inputs([&](int j) { return load(pixels[i][j] + c); },
                      [&](int j, Floats v) { rows[i][j] = v; });
      }
      CIRCLET_ROLLED for (int j = 0; j < kIn; ++j) {
        spread_inputs([&](int i) { return rows[i][j]; },
                      [&](int i, Floats v) { store(v, to + (i * kIn + j) * step + c); });
      }
    }
  }

  void gather_tile(const Window& window, Corner corner, const float* from, ptrdiff_t step, float* image,
                   Epilogue epilogue) const {
    const int channels = outputs_;
    const int height = std::min(kOut, window.y.output - corner.y),
              width = std::min(kOut, window.x.output - corner.x);
    const ptrdiff_t row_step = window.x.output * channels;
    const ptrdiff_t first = (corner.batch * window.y.output + corner.y) * row_step + corner.x * channels;
    const Floats min = splat(epilogue.clamp.min), max = splat(epilogue.clamp.max);
    for (int c = 0; c < channels; c += kLanes<float>) {
      std::array<Floats, kOut> columns[kIn];
      CIRCLET_ROLLED for (int j = 0; j < kIn; ++j) {
        columns[j] = gather_outputs([&](int i) { return load(from + (i * kIn + j) * step + c); });
      }
      const Floats bias = load(&bias_[c]);
      CIRCLET_ROLLED for (int y = 0; y < height; ++y) {
        const auto sums = gather_outputs([&](int j) { return columns[j][y]; });
        CIRCLET_UNROLLED for (int x = 0; x < kOut; ++x) {
          if (x == width) break;
          const ptrdiff_t at = first + y * row_step + x * channels + c;
          const Floats sum = sums[x] + bias;
          store(clamped(epilogue.addend ? sum + load(epilogue.addend + at) : sum, min, max), image + at);
        }
      }
    }
  }

  int inputs_;
  int outputs_;
  std::vector<float> zeros_;  // A pixel of padding.
  std::vector<float> bias_;
  std::array<PackedMatrix<float>, kPoints> planes_;
};

}  // namespace

bool suits_winograd(const Filter& filter, const Window& window) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!is_plain(window.y) || !is_plain(window.x) || filter.groups > 1 || filter.weights.column_step != 1)
    return false;
  const int inputs = filter.group_inputs(), outputs = filter.weights.rows;
  if (inputs % kLanes<float> != 0 || outputs % kLanes<float> != 0 || std::min(inputs, outputs) < 12)
    return false;
  // The weights grow fourfold, so large ones must serve many tiles.
  const int least_tiles = inputs * outputs > 128 * 128 ? 16 : 4;
  return std::min(window.y.output, window.x.output) >= 3 && count_tiles(window) >= least_tiles;
}

std::unique_ptr<Layer> make_winograd_convolution(const Filter& filter, std::span<const float> bias) {
  return std::make_unique<Winograd>(filter, bias);
}

}  // namespace circlet::kernels
