#include "ops/layer_geometry.h"

#include <cstring>

#include "ops/sizes.h"
#include "support/checked.h"

namespace circlet {
namespace {

bool are_known(auto... sizes) { return ((sizes != kDynamic) && ...); }

LayerGeometry convolution_geometry(const Call& call) {
  const Shape input = expect_rank(call, "input", 4), filter = expect_rank(call, "filter", 4);
  LayerGeometry layer{.window = window_of(call.options(), input, filter[1], filter[2]),
                      .input_channels = input[3]};
  if (call.node->code() == Code::DEPTHWISE_CONV_2D) {
    if (filter[0] != 1 && filter[0] != kDynamic)
      fail("the filter has the shape {}, which must start with 1", to_string(filter));
    layer.output_channels = filter[3];
    layer.groups = input[3];
  } else {
    layer.output_channels = filter[0];
    const bool known = are_known(input[3], filter[3]);
    require(!known || input[3] % filter[3] == 0, "the filter has {} input channels but the input has {}",
            filter[3], input[3]);
    layer.groups = known ? input[3] / filter[3] : kDynamic;
  }
  if (are_known(layer.groups, layer.output_channels) &&
      (layer.groups == 0 || layer.output_channels % layer.groups != 0)) {
    fail("the filter {} does not fit an input of {} channels", to_string(filter), input[3]);
  }
  layer.result = {input[0], layer.window.y.output, layer.window.x.output, layer.output_channels};
  return layer;
}

kernels::Window requested_window(const Call& call, const Shape& filter) {
  const Slot& sizes = call.operand("output_shape");
  if (!sizes.shape().agrees_with({4}))
    fail("the output_shape has the shape {}, not [4]", to_string(sizes.shape()));
  if (!sizes.has_data) return window_of(call.options(), Shape(4, kDynamic), filter[1], filter[2]);
  const Shape image = Shape::of(sizes.integers());
  if (!are_known(image[1], image[2])) fail("the output_shape is {}", to_string(image));
  return window_of(call.options(), image, filter[1], filter[2]);
}

// MediaPipe stores a C struct, in which SAME is 1, and derives the size of the result from the input.
kernels::Window mediapipe_window(const Call& call, const Shape& input, const Shape& filter) {
  struct {
    int32_t padding, stride_w, stride_h;
  } options;
  require(call.node->custom_options.size() >= sizeof options, "its custom options are cut short");
  std::memcpy(&options, call.node->custom_options.data(), sizeof options);
  const auto along = [&](int size, int kernel, int stride) {
    kernels::WindowAxis axis = slide(Padding::VALID, kDynamic, kernel, stride);
    if (!are_known(size, kernel)) return axis;
    const int padding = options.padding == 1 ? std::max(0, kernel - (size - 1) % stride - 1) : 0;
    axis.input = checked_int(std::max<int64_t>(0, (size - int64_t{1}) * stride + kernel - padding));
    axis.padding = padding / 2;
    return axis;
  };
  return {input[0], along(input[1], filter[1], options.stride_h),
          along(input[2], filter[2], options.stride_w)};
}

LayerGeometry transposed_geometry(const Call& call) {
  const Shape input = expect_rank(call, "input", 4), filter = expect_rank(call, "filter", 4);
  require(!are_known(input[3], filter[3]) || input[3] == filter[3],
          "the filter has {} input channels but the input has {}", filter[3], input[3]);
  kernels::Window window = call.node->code() == Code::TRANSPOSE_CONV ? requested_window(call, filter)
                                                                     : mediapipe_window(call, input, filter);
  window.batches = input[0];
  window.y.output = input[1];
  window.x.output = input[2];
  return {.window = window,
          .is_transposed = true,
          .input_channels = input[3],
          .output_channels = filter[0],
          .result = {input[0], window.y.input, window.x.input, filter[0]}};
}

LayerGeometry dense_geometry(const Call& call) {
  const Shape input = call.operand("input").shape(), weights = expect_rank(call, "weights", 2);
  const int outputs = weights[0], inputs = weights[1];
  const bool keeps_axes = call.options().flag("keep_num_dims");
  const int64_t divided = keeps_axes ? input[-1] : input.count();
  const bool fits = !are_known(divided, inputs) || (keeps_axes ? divided == inputs : divided % inputs == 0);
  if (!fits)
    fail("the weights take rows of {} values, but the input has the shape {}", inputs, to_string(input));
  const int rows = are_known(input.count(), inputs) ? checked_int(input.count() / inputs) : kDynamic;
  Shape result = keeps_axes ? input : Shape{rows, inputs};
  result[-1] = outputs;
  return {.window = {.x = {.input = rows, .output = rows}},
          .input_channels = inputs,
          .output_channels = outputs,
          .result = result};
}

}  // namespace

bool is_layer(const Operation& operation) {
  const Code code = operation.code();
  return code == Code::CONV_2D || code == Code::DEPTHWISE_CONV_2D || code == Code::FULLY_CONNECTED ||
         code == Code::TRANSPOSE_CONV || operation.opcode.custom_name() == "Convolution2DTransposeBias";
}

LayerGeometry layer_geometry(const Call& call) {
  const Shape& weights = call.operand(1).shape();
  if (std::ranges::contains(weights, 0)) fail("its weights are empty: {}", to_string(weights));
  const Code code = call.node->code();
  const bool is_convolution = code == Code::CONV_2D || code == Code::DEPTHWISE_CONV_2D;
  LayerGeometry layer = is_convolution                  ? convolution_geometry(call)
                        : code == Code::FULLY_CONNECTED ? dense_geometry(call)
                                                        : transposed_geometry(call);
  if (const Slot* bias = call.optional("bias"); bias && are_known(bias->count(), layer.output_channels)) {
    require(bias->count() == layer.output_channels, "the bias has {} values for {} output channels",
            bias->count(), layer.output_channels);
  }
  return layer;
}

}  // namespace circlet
