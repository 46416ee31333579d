// Each slice of the result is a sum of 2-D convolutions, one for each slice of the filter.
// The input is [batch, depth, height, width, in], and the filter [depth, height, width, in, out].
#include "ir/operator.h"
#include "ops/activation.h"
#include "ops/layer_weights.h"
#include "ops/window.h"
#include "support/checked.h"

namespace circlet {
namespace {

struct Volume {
  explicit Volume(const Call& call)
      : input(shape_of_rank(call, "input", 5)), filter(shape_of_rank(call, "filter", 5)) {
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

}  // namespace
}  // namespace circlet
