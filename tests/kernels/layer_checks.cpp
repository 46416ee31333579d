#include <algorithm>
#include <array>
#include <limits>

#include "checks.h"
#include "kernels/layer.h"
#include "kernels/pool.h"
#include "kernels/winograd.h"

namespace circlet::kernels {
namespace {

// Mostly small, now and then long enough to be cut into blocks.
WindowAxis random_axis(Random& random, bool dilates) {
  WindowAxis axis{.input = random.integer(1, random.chance(0.12) ? 70 : 10),
                  .kernel = random.pick(std::array{1, 1, 2, 3, 3, 3, 4, 5}),
                  .stride = random.pick(std::array{1, 1, 1, 2, 2, 3}),
                  .dilation = dilates ? random.integer(1, 3) : 1};
  const int extent = (axis.kernel - 1) * axis.dilation + 1;
  axis.padding = random.integer(0, extent - 1);
  const int padded = std::max(extent, axis.input + axis.padding + random.integer(0, extent - 1));
  axis.output = (padded - extent) / axis.stride + 1;
  return axis;
}

Clamp random_clamp(Random& random) { return random.chance(0.5) ? Clamp{} : Clamp{-0.25F, 1.5F}; }

// Calls visit(output pixel, input pixel, tap) for each tap that is not padding.
void for_each_tap(const Window& window, const auto& visit) {
  const auto& [batches, y, x] = window;
  for (int pixel = 0; pixel < batches * y.output * x.output; ++pixel) {
    for (int tap = 0; tap < y.kernel * x.kernel; ++tap) {
      const int row = pixel / x.output % y.output * y.stride + tap / x.kernel * y.dilation - y.padding;
      const int column = pixel % x.output * x.stride + tap % x.kernel * x.dilation - x.padding;
      if (row < 0 || row >= y.input || column < 0 || column >= x.input) continue;
      visit(pixel, (pixel / x.output / y.output * y.input + row) * x.input + column, tap);
    }
  }
}

enum class Kind { kPlain, kSquare, kDense, kGrouped, kDepthwise, kTransposed };

struct LayerCase {
  Kind kind;
  Window window;
  int groups = 1;
  int group_inputs;
  int group_outputs;

  explicit LayerCase(Random& random) : kind(static_cast<Kind>(random.integer(0, 5))) {
    const bool dilates = kind != Kind::kTransposed && random.chance(0.25);
    window = {random.integer(1, 2), random_axis(random, dilates), random_axis(random, dilates)};
    group_inputs = random.integer(1, 12);
    group_outputs = random.integer(1, 19);
    if (kind == Kind::kSquare) {
      const int padding = random.integer(0, 1), height = random.integer(3, 20), width = random.integer(3, 20);
      window.y = {height, height + 2 * padding - 2, 3, 1, 1, padding};
      window.x = {width, width + 2 * padding - 2, 3, 1, 1, padding};
      group_inputs = 4 * random.integer(3, 6);
      group_outputs = 4 * random.integer(3, 6);
    } else if (kind == Kind::kDense) {
      window = dense_window(random.integer(1, 11));
      group_inputs = random.integer(1, 700);
      group_outputs = random.integer(1, 130);
    } else if (kind == Kind::kGrouped) {
      groups = random.integer(2, 3);
    } else if (kind == Kind::kDepthwise) {
      groups = random.chance(0.5) ? random.integer(2, 21) : 4 * random.integer(1, 6);
      group_inputs = 1;
      group_outputs = random.pick(std::array{1, 1, 1, 2, 3});
    }
  }

  int outputs() const { return groups * group_outputs; }
  int depth() const { return window.y.kernel * window.x.kernel * group_inputs; }
  int pixels(bool of_input) const {
    const bool wide = of_input != (kind == Kind::kTransposed);
    return window.batches * (wide ? window.y.input * window.x.input : window.y.output * window.x.output);
  }
  int input_size() const { return pixels(true) * groups * group_inputs; }

  std::unique_ptr<Layer> layer(const std::vector<float>& weights, const Arithmetic& arithmetic) const {
    const Filter filter{{weights.data(), outputs(), depth()}, window.y.kernel, window.x.kernel, groups};
    const auto* bias = std::get_if<std::span<const float>>(&arithmetic);
    if (bias && kind == Kind::kSquare && suits_winograd(filter, window))
      return make_winograd_convolution(filter, *bias);
    return kind == Kind::kTransposed ? make_transposed_convolution(filter, arithmetic, window)
                                     : make_convolution(filter, arithmetic);
  }

  std::vector<double> plain_sums(const std::vector<float>& input, const std::vector<float>& weights) const {
    std::vector<double> sums(pixels(false) * outputs());
    for_each_tap(window, [&](int to, int from, int tap) {
      if (kind == Kind::kTransposed) std::swap(to, from);
      for (int o = 0; o < outputs(); ++o) {
        const float* x = &input[(from * groups + o / group_outputs) * group_inputs];
        const float* w = &weights[o * depth() + tap * group_inputs];
        double& sum = sums[to * outputs() + o];
        for (int i = 0; i < group_inputs; ++i) sum += double{x[i]} * w[i];
      }
    });
    return sums;
  }
};

void float_layer(Random& random) {
  const LayerCase shape(random);
  const auto input = random_floats(random, shape.input_size());
  const auto weights = random_floats(random, shape.outputs() * shape.depth());
  const auto bias = random_floats(random, random.chance(0.8) ? shape.outputs() : 0);
  const auto sums = shape.plain_sums(input, weights);
  const auto layer = shape.layer(weights, bias);
  const bool adds = shape.groups == 1 && shape.kind != Kind::kTransposed && random.chance(0.5);
  const auto addend = random_floats(random, sums.size());
  const Clamp clamp = random_clamp(random);

  std::vector<float> output(sums.size(), NAN);
  layer->run(shape.window, input.data(), output.data(), {adds ? addend.data() : nullptr, clamp});
  for (size_t i = 0; i < sums.size(); ++i) {
    const double sum = sums[i] + (bias.empty() ? 0 : bias[i % bias.size()]) + (adds ? addend[i] : 0);
    require_near(output[i], std::clamp<double>(sum, clamp.min, clamp.max), 1e-4, i);
  }
}

// gemmlowp's fixed-point product: a rounding high multiplication, then a rounding shift.
int64_t rounded_twice(int64_t sum, double multiplier) {
  int exponent = 0;
  const int64_t fraction = std::llround(std::frexp(multiplier, &exponent) * 0x1p31);
  const int64_t product = (sum * fraction + (int64_t{1} << 30)) >> 31;
  return std::llround(std::ldexp(static_cast<double>(product), exponent));
}

template <class Code, CodeType kType, int kLargestWeight>
void integer_layer(Random& random) {
  constexpr int kMin = std::numeric_limits<Code>::min(), kMax = std::numeric_limits<Code>::max();
  const LayerCase shape(random);
  LayerEncoding encoding{{kType, 1, random.integer(kMin, kMax)},
                         {kType, 0.01F, random.integer(kMin, kMax) / 2}};
  std::vector<Code> input(shape.input_size());
  for (Code& code : input) code = random.integer(kMin, kMax);
  std::vector<float> centered(input.begin(), input.end()), weights(shape.outputs() * shape.depth());
  for (float& value : centered) value -= encoding.input.zero_point;
  for (float& weight : weights) weight = random.integer(-kLargestWeight, kLargestWeight);
  const bool amplifies = random.chance(0.05);
  for (int o = 0; o < shape.outputs(); ++o) {
    const double spread = kLargestWeight * std::sqrt(shape.depth());
    encoding.multipliers.push_back(amplifies ? 3 : random.real(0.5, 1) / spread);
    encoding.bias.push_back(random.integer(-20'000, 20'000));
  }
  const auto sums = shape.plain_sums(centered, weights);
  const Clamp clamp = random_clamp(random);
  const int zero = encoding.output.zero_point;
  const int min = clamp == Clamp{} ? kMin : std::max(kMin, zero - 25);
  const int max = clamp == Clamp{} ? kMax : std::min(kMax, zero + 150);

  std::vector<Code> output(sums.size());
  shape.layer(weights, encoding)->run(shape.window, input.data(), output.data(), {.clamp = clamp});
  for (size_t i = 0; i < sums.size(); ++i) {
    const int64_t sum = static_cast<int64_t>(sums[i]) + encoding.bias[i % shape.outputs()];
    const double multiplier = encoding.multipliers[i % shape.outputs()];
    const int64_t steps =
        sizeof(Code) == 1 && !amplifies ? rounded_twice(sum, multiplier) : std::llround(sum * multiplier);
    require_near(output[i], std::clamp<int64_t>(steps + zero, min, max), 0, i);
  }
}

void pools(Random& random) {
  const Window window{random.integer(1, 2), random_axis(random, false), random_axis(random, false)};
  const int channels = random.integer(1, 37), pixels = window.batches * window.y.output * window.x.output;
  const auto kind = static_cast<Pool>(random.integer(0, 2));
  const auto input = random_floats(random, window.batches * window.y.input * window.x.input * channels, 2);
  const Clamp clamp = random_clamp(random);
  std::vector<float> output(pixels * channels);
  pool(kind, window, channels, input.data(), clamp, output.data());

  std::vector<double> totals(output.size(), kind == Pool::kMax ? -INFINITY : 0), counts(pixels);
  for_each_tap(window, [&](int to, int from, int) {
    ++counts[to];
    for (int c = 0; c < channels; ++c) {
      const double x = input[from * channels + c];
      double& total = totals[to * channels + c];
      total = kind == Pool::kMax ? std::max(total, x) : total + (kind == Pool::kL2 ? x * x : x);
    }
  });
  for (size_t i = 0; i < output.size(); ++i) {
    const double mean = totals[i] / counts[i / channels];
    const double expected = kind == Pool::kMax ? totals[i] : kind == Pool::kL2 ? std::sqrt(mean) : mean;
    require_near(output[i], std::clamp<double>(expected, clamp.min, clamp.max), 1e-5, i);
  }
}

}  // namespace

std::vector<Check> layer_checks() {
  return {{"FloatLayers", float_layer, 600},
          {"Uint8Layers", integer_layer<uint8_t, CodeType::kUint8, 255>},
          {"Int8Layers", integer_layer<int8_t, CodeType::kInt8, 127>},
          {"Uint8LayersOfSmallWeights", integer_layer<uint8_t, CodeType::kUint8, 127>},
          {"Int16LayersOfSmallWeights", integer_layer<int16_t, CodeType::kInt16, 127>},
          {"Int16Layers", integer_layer<int16_t, CodeType::kInt16, 32767>},
          {"Pools", pools}};
}

}  // namespace circlet::kernels
