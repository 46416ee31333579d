// Convolutions of volumes, which are [batch, depth, height, width, channels].
#include "kernels/matrix.h"
#include "ops/activation.h"
#include "ops/layer_weights.h"
#include "ops/sizes.h"
#include "ops/window.h"
#include "support/checked.h"

namespace circlet {
namespace {

// The filter is [depth, height, width, in, out].
struct Volume {
  explicit Volume(const Call& call)
      : input(expect_rank(call, "input", 5)), filter(expect_rank(call, "filter", 5)) {
    require(std::ranges::count(filter, 0) == 0 && Shape{input[4]}.agrees_with({filter[3]}),
            "the filter {} does not fit an input of {} channels", to_string(filter), input[4]);
    const Slot* bias = call.optional("bias");
    require(!bias || bias->shape().agrees_with({filter[4]}), "the bias must have {} values", filter[4]);
    const Options& options = call.options();
    depth = slide(options.choice<Padding>("padding"), input[1], filter[0], options.integer("stride_d"),
                  options.integer("dilation_d_factor"));
    slice = window_of(options, input, filter[1], filter[2]);
    slice.batches = 1;
  }

  Shape result() const { return {input[0], depth.output, slice.y.output, slice.x.output, filter[4]}; }

  Shape input;
  Shape filter;
  kernels::WindowAxis depth;
  kernels::Window slice;
};

// Each slice of the result is a sum of 2-D convolutions, one for each slice of the filter.
Run convolve_volume(const Call& call) {
  const Volume volume(call);
  const int patch = volume.filter.count(1, 4), outputs = volume.filter[4];
  const Floats filter = Floats::reals(&call.operand("filter")),
               given_bias = Floats::reals(call.optional("bias"));
  std::vector<std::shared_ptr<kernels::Layer>> layers;
  for (int tap = 0; tap < volume.depth.kernel; ++tap) {
    const kernels::Matrix weights{&filter.span()[tap * patch * outputs], patch, outputs};
    layers.push_back(
        kernels::make_convolution({weights.transposed(), volume.filter[1], volume.filter[2]}, {}));
  }
  std::vector<float> bias(outputs);
  std::ranges::copy(given_bias.span(), bias.begin());

  const size_t in_size = volume.input.count(2, 5), out_size = volume.result().count(2, 5);
  return with_activation(call, [=, &input = call.operand(0), &result = call.result()] {
    const std::span<float> sums = result.values<float>();
    for (size_t i = 0; i < sums.size(); i += outputs) std::ranges::copy(bias, &sums[i]);
    const kernels::WindowAxis& depth = volume.depth;
    for (int out = 0; out < volume.input[0] * depth.output; ++out) {
      for (int tap = 0; tap < depth.kernel; ++tap) {
        const int64_t z = depth.position(out % depth.output, tap);
        if (z < 0 || z >= depth.input) continue;
        float* const sum = &sums[out * out_size];
        layers[tap]->run(volume.slice,
                         &input.values<float>()[(out / depth.output * depth.input + z) * in_size], sum,
                         {.addend = sum});
      }
    }
  });
}

const Operator kConv3D{
    .code = Code::CONV_3D,
    .operands = {"input", operand::weights("filter", 4), operand::optional(operand::bias())},
    .shape = [](const Call& call) { return std::vector<Shape>{Volume(call).result()}; },
    .fuses_activation = true,
    .multiply_adds =
        [](const Call& call) {
          const Volume volume(call);
          return checked_multiply(volume.result().settled().count(), volume.filter.settled().count(0, 4));
        },
    .kernel = convolve_volume,
};

// Adds each input, times each tap of the filter, to the place that a convolution would have read it from.
// The filter is [depth, height, width, out, in].
class TransposedVolume {
 public:
  explicit TransposedVolume(const Call& call) : call_(call) {
    const Shape &filter = call.operand("filter").shape(), &output = call.result().shape();
    const Options& options = call.options();
    depth_ = slide(options.choice<Padding>("padding"), output[1], filter[0], options.integer("stride_d"),
                   options.integer("dilation_d_factor"));
    slice_ = window_of(options, output, filter[1], filter[2]);
    expect_shape(call, "input", {output[0], depth_.output, slice_.y.output, slice_.x.output, filter[4]});
    require(filter.count() > 0, "the filter is empty");
  }

  void operator()() const {
    const std::span<float> sums = call_.result().values<float>();
    const Slot* bias = call_.optional("bias");
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = bias ? bias->values<float>()[i % bias->count()] : 0;
    const kernels::WindowAxis& y = slice_.y;
    for (int row = 0; row < slice_.batches * depth_.output * y.output; ++row) {
      const int slice = row / y.output;
      for (int taps = 0; taps < depth_.kernel * y.kernel; ++taps) {
        const int64_t to_z = depth_.position(slice % depth_.output, taps / y.kernel);
        const int64_t to_y = y.position(row % y.output, taps % y.kernel);
        if (to_z < 0 || to_z >= depth_.input || to_y < 0 || to_y >= y.input) continue;
        spread_row(row, taps, (slice / depth_.output * depth_.input + to_z) * y.input + to_y);
      }
    }
  }

 private:
  // These count whole rows of the input, the filter and the result.
  void spread_row(int64_t from, int64_t taps, int64_t to) const {
    const Slot& filter = call_.operand(1);
    const int outputs = filter.shape()[3], inputs = filter.shape()[4];
    const kernels::WindowAxis& x = slice_.x;
    for (int tap = 0; tap < x.kernel; ++tap) {
      const auto [first, last] = x.outputs_inside(tap);
      if (first >= last) continue;
      const kernels::Matrix weights{&filter.values<float>()[(taps * x.kernel + tap) * outputs * inputs],
                                    outputs, inputs};
      float* const sums = &call_.result().values<float>()[(to * x.input + x.position(first, tap)) * outputs];
      kernels::add_product(
          {&call_.operand(2).values<float>()[(from * x.output + first) * inputs], last - first, inputs},
          weights.transposed(),
          {sums, last - first, outputs, ptrdiff_t{std::min(x.stride, x.input)} * outputs});
    }
  }

  Call call_;
  kernels::WindowAxis depth_;
  kernels::Window slice_;
};

const Operator kConv3DTranspose{
    .code = Code::CONV_3D_TRANSPOSE,
    .operands = {operand::parameter("output_shape"), operand::weights("filter", 3), "input",
                 operand::optional(operand::bias())},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const int channels = expect_rank(call, "filter", 5)[3];
      if (call.optional("bias")) expect_shape(call, "bias", {channels});
      return {shape_in(call.operand("output_shape")).refined_by(joined(dynamic_shape(4), {channels}))};
    },
    .fuses_activation = true,
    .multiply_adds =
        [](const Call& call) {
          return checked_multiply(expect_rank(call, "input", 5).settled().count(0, 4),
                                  call.operand("filter").shape().settled().count());
        },
    .kernel = [](const Call& call) { return with_activation(call, Run(TransposedVolume(call))); },
};

}  // namespace
}  // namespace circlet
