// The weighted operators. They differ only in geometry and in how their weights are stored.
#include "ops/layers.h"

#include "ir/operator.h"
#include "kernels/winograd.h"
#include "ops/activation.h"
#include "ops/layer_weights.h"
#include "support/checked.h"

namespace circlet {
namespace {

using WeightsFormat = schema::FullyConnectedOptionsWeightsFormat;

// SHUFFLED16x1FLOAT32 stores W[r][c] at (⌊r/16⌋·columns + c)·16 + r mod 16.
std::vector<float> unshuffled(const kernels::Matrix& stored) {
  require(stored.rows % 16 == 0, "shuffled weights need a multiple of 16 rows, not {}", stored.rows);
  std::vector<float> plain;
  plain.reserve(size_t{1} * stored.rows * stored.columns);
  for (int r = 0; r < stored.rows; ++r) {
    for (int c = 0; c < stored.columns; ++c)
      plain.push_back(stored.data[(r / 16 * stored.columns + c) * 16 + r % 16]);
  }
  return plain;
}

std::unique_ptr<kernels::Layer> pack(const Call& call, const LayerGeometry& layer, const Floats& weights,
                                     const kernels::Arithmetic& arithmetic) {
  kernels::Matrix matrix{weights.span().data(), layer.output_channels, checked_int(layer.depth())};
  std::vector<float> reordered;
  if (call.node->code() == Code::DEPTHWISE_CONV_2D) {
    matrix = kernels::Matrix{matrix.data, matrix.columns, matrix.rows}.transposed();
  } else if (call.node->code() == Code::FULLY_CONNECTED) {
    const auto format = call.options().choice<WeightsFormat>("weights_format");
    if (format != WeightsFormat::DEFAULT) {
      require(format == WeightsFormat::SHUFFLED16x1FLOAT32,
              "Circlet cannot run weights in this shuffled format");
      reordered = unshuffled(matrix);
      matrix.data = reordered.data();
    }
  }
  const kernels::Filter filter{matrix, layer.window.y.kernel, layer.window.x.kernel, layer.groups};
  if (layer.is_transposed) return kernels::make_transposed_convolution(filter, arithmetic, layer.window);
  const auto* bias = std::get_if<std::span<const float>>(&arithmetic);
  if (bias && kernels::suits_winograd(filter, layer.window))
    return kernels::make_winograd_convolution(filter, *bias);
  return kernels::make_convolution(filter, arithmetic);
}

bool runs_on_floats(const Call& call) {
  return call.operand("input").element() == Element::FLOAT32 && call.result().element() == Element::FLOAT32;
}

Run float_layer(const Call& call) {
  if (!runs_on_floats(call))
    fail("it takes {} and gives {}, but runs only on floats or quantized integers",
         name_of(call.operand("input").element()), name_of(call.result().element()));
  return with_activation(call, [&](kernels::Clamp limits) { return prepare_layer(call, {.clamp = limits}); });
}

Run stored_layer(const Call& call) {
  const auto limits = clamp_of(call.node->activation());
  return limits ? prepare_layer(call, {.clamp = *limits}) : Run();
}

int64_t layer_multiply_adds(const Call& call) {
  const LayerGeometry layer = layer_geometry(call);
  const Shape pixels{layer.window.batches, layer.window.y.output, layer.window.x.output};
  return checked_multiply(pixels.settled().count(), call.operand(1).shape().settled().count());
}

Operator layer(Opcode code, std::vector<Operand> operands, Role role = Role::kOwnRange) {
  operands.push_back(operand::optional(operand::bias()));
  return {.code = code,
          .operands = std::move(operands),
          .shape = [](const Call& call) { return std::vector<Shape>{layer_geometry(call).result}; },
          .quantization = role,
          .fuses_activation = code.initial_options().has("fused_activation_function"),
          .multiply_adds = layer_multiply_adds,
          .kernel = float_layer,
          .integer_kernel = stored_layer};
}

const Operator kLayers[] = {
    layer(Code::CONV_2D, {"input", operand::weights("filter")}),
    layer(Code::DEPTHWISE_CONV_2D, {"input", operand::weights("filter", 3)}),
    layer(Code::FULLY_CONNECTED, {"input", operand::weights("weights")}),
    layer(Code::TRANSPOSE_CONV, {operand::parameter("output_shape"), operand::weights("filter"), "input"}),
    layer(Opcode::custom("Convolution2DTransposeBias"), {"input", operand::weights("filter")},
          Role::kStaysFloat),
};

}  // namespace

Run prepare_layer(const Call& call, const Fusion& fusion) {
  const LayerGeometry geometry = fusion.geometry ? *fusion.geometry : layer_geometry(call);
  const Slot &input = call.operand("input"), &weights = call.operand(1), &result = call.result();
  const Slot* bias = call.optional("bias");
  std::shared_ptr<const kernels::Layer> packed;
  if (runs_on_floats(call)) {
    packed = pack(call, geometry, Floats::reals(&weights), Floats::reals(bias).span());
  } else {
    const int axis = definition_of(*call.node).operand_at(1).channel_axis;
    std::optional<kernels::LayerEncoding> encoding = layer_encoding(input, weights, axis, bias, result);
    if (!encoding) return {};
    packed = pack(call, geometry, Floats::centered(weights), std::move(*encoding));
  }
  return [packed, window = geometry.window, &input, &result, fusion] {
    const float* addend = fusion.addend ? fusion.addend->values<float>().data() : nullptr;
    packed->run(window, input.data, result.data, {addend, fusion.clamp});
  };
}

}  // namespace circlet
