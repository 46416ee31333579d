// Each input pixel times the filter gives a whole window of outputs, which is added into the image.
#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/elementwise.h"
#include "kernels/layer.h"
#include "kernels/simd.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

template <class Operand>
class TransposedConvolution final : public Layer {
  using Total = Sum<Operand>;

 public:
  TransposedConvolution(const Filter& filter, std::span<const float> bias,
                        std::optional<Requantizer> requantizer)
      : inputs_(filter.group_inputs()),
        outputs_(filter.weights.rows),
        bias_(bias.begin(), bias.end()),
        requantizer_(std::move(requantizer)) {
    const int taps = filter.height * filter.width;
    std::vector<float> by_tap;  // (y, x, output, input)
    by_tap.reserve(size_t{1} * taps * outputs_ * inputs_);
    for (int tap = 0; tap < taps; ++tap) {
      for (int o = 0; o < outputs_; ++o) {
        for (int i = 0; i < inputs_; ++i) by_tap.push_back(filter.weights(o, tap * inputs_ + i));
      }
    }
    packed_.pack({by_tap.data(), taps * outputs_, inputs_}, 1);
    bias_.resize(outputs_);
  }

  void run(const Window& window, const void* input, void* output, const Epilogue& epilogue) const override {
    const int pixels = window.y.input * window.x.input;
    const ptrdiff_t size = ptrdiff_t{pixels} * outputs_;
    for (int batch = 0; batch < window.batches; ++batch) {
      Total* const image = requantizer_ ? image_.reserve<Total>(size + Requantizer::kChannelBlock)
                                        : static_cast<Total*>(output) + batch * size;
      std::fill_n(image, size, 0);
      for (int y = 0; y < window.y.output; ++y) {
        const ptrdiff_t row = ptrdiff_t{batch} * window.y.output + y;
        scatter(window, y, multiply_row(window, input, row), image);
      }
      if constexpr (std::is_same_v<Operand, float>) {
        binary(Binary::kAdd, {image, pixels, outputs_}, {bias_.data(), pixels, outputs_, 0}, epilogue.clamp,
               image);
      } else {
        const int bytes = requantizer_->encoding().output.bytes();
        std::byte* const codes = static_cast<std::byte*>(output) + batch * size * bytes;
        requantizer_->apply(Pixels<const Total>{image, 1, pixels, 0, outputs_},
                            {{codes, 1, pixels, 0, outputs_ * bytes}, 0, outputs_, epilogue.clamp});
      }
    }
  }

 private:
  // The window of outputs that each pixel of one input row gives.
  Pixels<Total> multiply_row(const Window& window, const void* input, ptrdiff_t row) const {
    const int width = window.x.output;
    const ptrdiff_t size = ptrdiff_t{width} * inputs_;
    const Operand* operands = static_cast<const Operand*>(input) + (requantizer_ ? 0 : row * size);
    if (requantizer_) {
      const Encoding& encoding = requantizer_->encoding().input;
      Operand* const staged = staging.reserve<Operand>(size + 1);
      center(static_cast<const std::byte*>(input) + row * size * encoding.bytes(), size, encoding, staged);
      operands = staged;
    }
    const int step = window.y.kernel * window.x.kernel * outputs_;
    const Pixels<Total> windows{summing.reserve<Total>(checked_int(int64_t{width} * step)), 1, width, 0,
                                step};
    packed_.apply({.origins = {operands, 1, width, 0, inputs_}}, windows);
    return windows;
  }

  void scatter(const Window& window, int y, const Pixels<Total>& windows, Total* image) const {
    const WindowAxis columns = window.x;
    const ptrdiff_t channels = outputs_;
    for (int ky = 0; ky < window.y.kernel; ++ky) {
      const int64_t row = window.y.position(y, ky);
      if (row < 0 || row >= window.y.input) continue;
      for (int kx = 0; kx < columns.kernel; ++kx) {
        const auto [first, last] = columns.outputs_inside(kx);
        if (first == last) continue;
        const Total* from = windows.at(0, first) + (ky * columns.kernel + kx) * channels;
        Total* const to = image + (row * columns.input + columns.position(first, kx)) * channels;
        add_rows(from, windows.x_step, to, columns.stride * channels, last - first, channels);
      }
    }
  }

  static void add_rows(const Total* from, ptrdiff_t from_step, Total* to, ptrdiff_t to_step, int rows,
                       int channels) {
    const int whole = channels - channels % kLanes<Total>;
    for (int row = 0; whole > 0 && row < rows; ++row) {
      for (int c = 0; c < whole; c += kLanes<Total>) {
        store(load(to + row * to_step + c) + load(from + row * from_step + c), to + row * to_step + c);
      }
    }
    for (int c = whole; c < channels; ++c) {
      for (int row = 0; row < rows; ++row) to[row * to_step + c] += from[row * from_step + c];
    }
  }

  int inputs_;
  int outputs_;
  PackedMatrix<Operand> packed_;
  std::vector<float> bias_;
  std::optional<Requantizer> requantizer_;
  mutable Buffer image_;
};

}  // namespace

std::unique_ptr<Layer> make_transposed_convolution(const Filter& filter, Arithmetic arithmetic) {
  if (const auto* bias = std::get_if<std::span<const float>>(&arithmetic)) {
    return std::make_unique<TransposedConvolution<float>>(filter, *bias, std::nullopt);
  }
  const Requantizer requantizer(std::get<LayerEncoding>(std::move(arithmetic)));
  const std::span<const float> no_bias;
  if (fits_narrow_arithmetic(filter, requantizer.encoding())) {
    return std::make_unique<TransposedConvolution<int16_t>>(filter, no_bias, requantizer);
  }
  return std::make_unique<TransposedConvolution<double>>(filter, no_bias, requantizer);
}

}  // namespace circlet::kernels
