// With stride s, the outputs at q·s + p − padding use only the taps p, p + s, p + 2s…, on the inputs q, q −
// 1, q − 2… So each phase p is a plain convolution. Phases with equally many taps are the channels of one.
#include <algorithm>
#include <vector>

#include "kernels/layer.h"
#include "kernels/strided_copy.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

// The phases [first, first + count) of an axis, which have `taps` taps each.
struct Phases {
  WindowAxis axis;
  int first;
  int count;
  int taps;

  WindowAxis convolution() const {
    const int outputs = divide_up(int64_t{axis.input} + axis.padding, axis.stride);
    return {.input = axis.output, .output = outputs, .kernel = taps, .padding = taps - 1};
  }
  int stored_tap(int phase, int tap) const { return first + phase + (taps - 1 - tap) * axis.stride; }
};

std::vector<Phases> phases_of(const WindowAxis& axis) {
  const int taps = axis.kernel / axis.stride, longer = axis.kernel % axis.stride;
  std::vector<Phases> phases;
  if (longer > 0) phases.push_back({axis, 0, longer, taps + 1});
  if (taps > 0) phases.push_back({axis, longer, axis.stride - longer, taps});
  return phases;
}

template <class T>
std::vector<T> repeated(std::span<const T> values, int times) {
  std::vector<T> all;
  for (int i = 0; i < times; ++i) all.insert(all.end(), values.begin(), values.end());
  return all;
}

// A convolution whose channels are (phase in y, phase in x, output channel).
std::unique_ptr<Layer> convolution_of(const Filter& filter, const Arithmetic& arithmetic, const Phases& y,
                                      const Phases& x) {
  const int inputs = filter.group_inputs(), phases = y.count * x.count, rows = phases * filter.weights.rows;
  std::vector<float> weights;
  for (int row = 0; row < rows; ++row) {
    const int phase = row / filter.weights.rows;
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      const int stored = y.stored_tap(phase / x.count, tap / x.taps) * filter.width +
                         x.stored_tap(phase % x.count, tap % x.taps);
      const float* const first = &filter.weights(row % filter.weights.rows, stored * inputs);
      weights.insert(weights.end(), first, first + inputs);
    }
  }
  const Filter part{{weights.data(), rows, y.taps * x.taps * inputs}, y.taps, x.taps};
  if (const auto* bias = std::get_if<std::span<const float>>(&arithmetic)) {
    return make_convolution(part, repeated(*bias, phases));
  }
  const auto& [input, output, multipliers, bias] = std::get<LayerEncoding>(arithmetic);
  return make_convolution(part, LayerEncoding{input, output, repeated<double>(multipliers, phases),
                                              repeated<int64_t>(bias, phases)});
}

class TransposedConvolution final : public Layer {
 public:
  TransposedConvolution(const Filter& filter, const Arithmetic& arithmetic, const Window& window)
      : channels_(filter.weights.rows) {
    if (const auto* encoding = std::get_if<LayerEncoding>(&arithmetic)) bytes_ = encoding->output.bytes();
    for (const Phases& y : phases_of(window.y)) {
      for (const Phases& x : phases_of(window.x)) {
        add_part(convolution_of(filter, arithmetic, y, x), window.batches, y, x);
      }
    }
    if (window.y.kernel < window.y.stride || window.x.kernel < window.x.stride) {
      // Outputs that no tap reaches get what a window of nothing but padding gives.
      const Phases one{{}, 0, 1, 1};
      const WindowAxis outside{.input = window.y.output, .padding = 1};
      const int pixels = window.batches * window.y.input * window.x.input;
      Part fill{convolution_of(filter, arithmetic, one, one), {1, outside, {}}, channels_};
      fill.copies.push_back({0, 0, copy_of({pixels, channels_}, {0, 1}, {channels_, 1})});
      parts_.insert(parts_.begin(), std::move(fill));
    }
  }

  void run(const Window&, const void* input, void* output, const Epilogue& epilogue) const override {
    thread_local Buffer buffer;
    for (const Part& part : parts_) {
      auto* const phases = buffer.reserve<uint8_t>(checked_int(part.size * bytes_));
      part.layer->run(part.window, input, phases, epilogue);
      for (const auto& [from, to, copy] : part.copies) {
        copy.run(phases + from * bytes_, static_cast<uint8_t*>(output) + to * bytes_);
      }
    }
  }

 private:
  struct PhaseCopy {
    int64_t from;
    int64_t to;
    StridedCopy copy;
  };
  struct Part {
    std::unique_ptr<Layer> layer;
    Window window;
    int64_t size;  // Of the layer's output.
    std::vector<PhaseCopy> copies;
  };

  StridedCopy copy_of(const std::vector<int>& sizes, const std::vector<int64_t>& from,
                      const std::vector<int64_t>& to) const {
    return {LoopNest(sizes, {from, to}), bytes_};
  }

  void add_part(std::unique_ptr<Layer> layer, int batches, const Phases& y, const Phases& x) {
    const Window window{batches, y.convolution(), x.convolution()};
    const int64_t pixel = int64_t{y.count} * x.count * channels_, row = pixel * window.x.output;
    const int64_t image = checked_multiply(row, window.y.output),
                  output_row = int64_t{x.axis.input} * channels_;
    Part part{std::move(layer), window, checked_multiply(image, batches)};
    for (int phase = 0; phase < y.count * x.count; ++phase) {
      // The outputs of this phase that the padding does not cut off.
      const auto kept = [](const Phases& along, int index) {
        WindowAxis axis = along.axis;
        axis.output = along.convolution().output;
        const auto [first, last] = axis.outputs_inside(along.first + index);
        return std::tuple{first, last - first, axis.position(first, along.first + index)};
      };
      const auto [top, height, output_y] = kept(y, phase / x.count);
      const auto [left, width, output_x] = kept(x, phase % x.count);
      if (height == 0 || width == 0) continue;
      part.copies.push_back({top * row + left * pixel + phase * channels_,
                             output_y * output_row + output_x * channels_,
                             copy_of({batches, height, width, channels_}, {image, row, pixel, 1},
                                     {y.axis.input * output_row, y.axis.stride * output_row,
                                      int64_t{x.axis.stride} * channels_, 1})});
    }
    parts_.push_back(std::move(part));
  }

  int channels_;
  size_t bytes_ = sizeof(float);  // Of one output.
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Layer> make_transposed_convolution(const Filter& filter, const Arithmetic& arithmetic,
                                                   const Window& window) {
  return std::make_unique<TransposedConvolution>(filter, arithmetic, window);
}

}  // namespace circlet::kernels
