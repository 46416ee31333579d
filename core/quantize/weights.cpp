#include "quantize/weights.h"

#include <cmath>

#include "ir/operator.h"
#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace {

using WeightsFormat = schema::FullyConnectedOptionsWeightsFormat;

// Transposes each of the matrices that lie one after another.
std::vector<float> transposed(std::span<const float> values, size_t rows, size_t columns) {
  std::vector<float> result(values.size());
  for (size_t first = 0; first < values.size(); first += rows * columns) {
    for (size_t r = 0; r < rows; ++r) {
      for (size_t c = 0; c < columns; ++c) result[first + c * rows + r] = values[first + r * columns + c];
    }
  }
  return result;
}

Tensor in_default_format(const Node& layer) {
  const Tensor weights = layer.operand(1)->constant();
  if (!layer.options.has("weights_format") ||
      layer.options.choice<WeightsFormat>("weights_format") == WeightsFormat::DEFAULT)
    return weights;
  require(layer.options.choice<WeightsFormat>("weights_format") == WeightsFormat::SHUFFLED16x1FLOAT32 &&
              weights.shape()[0] % 16 == 0,
          "Circlet cannot read weights in this shuffled format");
  return Tensor::of(weights.shape(), transposed(weights.reals(), weights.shape()[1], 16));
}

// Half of what the sum can hold. TFLite's 16-bit kernels rescale a sum of 48 bits.
double greatest_bias_code(Precision precision) {
  if (precision.activations != Element::INT16) return 0x1p30;
  return precision.weights == Element::INT16 ? 0x1p62 : 0x1p46;
}

// Float weights that `round_weights` has moved keep their grids, of which they may no longer reach the ends.
std::vector<Grid> nearest_grids(const WeightRows& rows, Precision precision, const Quantization& kept) {
  std::vector<Grid> grids;
  const bool by_channel = precision.granularity == Granularity::kChannel;
  for (int channel = 0; channel < (by_channel ? rows.count() : 1); ++channel) {
    const Range range = Range::of(by_channel ? rows.row(channel) : rows.matrix.values<float>());
    require(std::isfinite(range.width()), "its weights reach infinity");
    Grid& grid = grids.emplace_back(weight_grid(range, precision.weights));
    if (std::ssize(kept.scale) != (by_channel ? rows.count() : 1)) continue;
    const Grid own{kept.scale[channel], kept.zero_point_at(channel)};
    if (own.scale >= grid.scale && own.scale < 1.01F * grid.scale &&
        std::abs(own.zero_point - grid.zero_point) <= (grid.zero_point != 0))
      grid = own;
  }
  return grids;
}

// The formats have blocks for FULLY_CONNECTED, with float16 scales. Those are rounded up, so that nothing
// clips.
Tensor round_in_blocks(const WeightRows& rows, Element element, int size) {
  const Shape shape{rows.count(), rows.matrix.shape()[1] / size};
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  for (std::span rest = rows.matrix.values<float>(); !rest.empty(); rest = rest.subspan(size)) {
    const Grid grid = weight_grid(Range::of(rest.first(size)), element);
    scales.push_back(grid.scale * (1 + 0x1p-11F) + 0x1p-24F);
    zero_points.push_back(grid.zero_point);
  }
  BlockGrid blocks{size, {"scales", Tensor::from_reals({Element::FLOAT16, shape}, scales)}};
  if (code_range(element).min == 0)
    blocks.zero_points = {"zero_points", Tensor::from_integers({Element::INT32, shape}, zero_points)};
  Type type{element, rows.plain.shape()};
  type.quantization.blocks = std::make_shared<const BlockGrid>(std::move(blocks));
  return Tensor::from_reals(std::move(type), rows.plain.values<float>());
}

std::vector<Grid> grids_of(const Quantization& quantization) {
  std::vector<Grid> grids;
  for (const float scale : quantization.scale)
    grids.push_back({scale, quantization.zero_point_at(grids.size())});
  return grids;
}

}  // namespace

WeightRows::WeightRows(const Node& layer) : WeightRows(layer, in_default_format(layer)) {}

WeightRows::WeightRows(const Node& layer, const Tensor& weights)
    : plain(as_floats(weights)), axis(definition_of(layer).operand_at(1).channel_axis) {
  const int channels = plain.shape()[axis];
  const Shape shape{channels, checked_int(plain.count() / std::max(channels, 1))};
  matrix = axis == 0 ? plain.reshaped(shape)
                     : Tensor::of(shape, transposed(plain.values<float>(), shape[1], channels));
}

std::span<const float> WeightRows::row(int channel) const {
  const size_t depth = matrix.shape()[1];
  return matrix.values<float>().subspan(channel * depth, depth);
}

Tensor WeightRows::stored(std::vector<float> rows) const {
  return Tensor::of(plain.shape(),
                    axis == 0 ? std::move(rows) : transposed(rows, count(), matrix.shape()[1]));
}

int bias_position(const Node& layer) { return definition_of(layer).position_of("bias"); }

std::vector<float> bias_of(const Node& layer) {
  const int channels = layer.operand(1)->shape()[definition_of(layer).operand_at(1).channel_axis];
  const Value* bias = layer.operand(bias_position(layer));
  const std::vector<float> values = bias ? bias->constant().reals() : std::vector<float>(channels);
  require(std::ssize(values) == channels, "the bias has {} values for {} output channels", values.size(),
          channels);
  return values;
}

RoundedWeights round_layer(const Node& layer, Precision precision, std::span<const float> bias,
                           float input_scale, const Tensor* chosen) {
  if (chosen && input_scale == 0) return {*chosen};
  require(!chosen || !chosen->type.quantization.blocks, "weights in blocks need float activations");
  const WeightRows rows = chosen ? WeightRows(layer, *chosen) : WeightRows(layer);
  if (precision.block_size > 0 && layer.code() == Code::FULLY_CONNECTED &&
      rows.matrix.shape()[1] % precision.block_size == 0)
    return {round_in_blocks(rows, precision.weights, precision.block_size)};
  std::vector<Grid> grids = chosen ? grids_of(chosen->type.quantization)
                                   : nearest_grids(rows, precision, layer.operand(1)->type.quantization);

  RoundedWeights rounded;
  for (size_t channel = 0; channel < bias.size() && input_scale > 0; ++channel) {
    require(std::isfinite(bias[channel]), "its bias is not finite");
    float& scale = grids[grids.size() > 1 ? channel : 0].scale;
    const double least = std::abs(bias[channel]) / (input_scale * greatest_bias_code(precision));
    if (least <= scale) continue;
    scale = static_cast<float>(least);
    rounded.coarsened += Range::of(rows.row(static_cast<int>(channel))).width() > 0;
  }
  const Element element = chosen ? chosen->type.element : precision.weights;
  rounded.codes = round_to(
      quantized_type(rows.plain.shape(), element, grids,
                     grids.size() > 1 || precision.granularity == Granularity::kChannel ? rows.axis : 0),
      rows.plain.values<float>());
  return rounded;
}

Tensor bias_codes(std::span<const float> bias, float input_scale, const Type& weights, Element activations) {
  std::vector<Grid> grids;
  for (const float scale : weights.quantization.scale) grids.push_back({scale * input_scale});
  const Element element = activations == Element::INT16 ? Element::INT64 : Element::INT32;
  const double limit = element == Element::INT64 ? 0x1.8p62 : INT32_MAX;
  std::vector<int64_t> codes;
  for (const double value : bias) {
    codes.push_back(
        std::llround(std::clamp(value / grids[grids.size() > 1 ? codes.size() : 0].scale, -limit, limit)));
  }
  return Tensor::from_integers(quantized_type({checked_int(bias.size())}, element, grids), codes);
}

Tensor channel_value_codes(const Tensor& values, Element element) {
  const std::vector<float> reals = values.reals();
  std::vector<Grid> grids;
  for (const float value : reals)
    grids.push_back({std::isnormal(value) ? std::abs(value) : 1, value < 0 && element == Element::UINT8});
  return Tensor::from_reals(quantized_type(values.shape(), element, grids, values.shape().rank() - 1), reals);
}

}  // namespace circlet
