#pragma once

#include "quantize/grid.h"
#include "quantize/precisions.h"

// The weights and bias of a layer, as reals and as codes.
namespace circlet {

// A layer's weights as a matrix, with a row for each output channel. A row is ordered by tap, then by input
// channel of the group.
struct WeightRows {
  // The layer's own weights, or others shaped like them and in the default format.
  explicit WeightRows(const Node& layer);
  WeightRows(const Node& layer, const Tensor& weights);

  int count() const { return matrix.shape()[0]; }
  std::span<const float> row(int channel) const;
  // Float32 weights, in the default format, from rows like these.
  Tensor stored(std::vector<float> rows) const;

  Tensor plain;  // The weights in float32 and in the default format.
  int axis;      // Of their output channels.
  Tensor matrix;
};

// One a channel; zeros if the layer has none.
std::vector<float> bias_of(const Node& layer);
int bias_position(const Node& layer);

// The layer's weights on their grids, or else `chosen` where that is given. A channel gets a coarser scale if
// its bias would otherwise overflow with inputs of `input_scale`, which is 0 for float inputs.
struct RoundedWeights {
  Tensor codes;
  int coarsened = 0;  // Channels that lost bits for that reason.
};
RoundedWeights round_layer(const Node& layer, Precision precision, std::span<const float> bias,
                           float input_scale, const Tensor* chosen = nullptr);

// With the scales input scale × weight scale, saturating.
Tensor bias_codes(std::span<const float> bias, float input_scale, const Type& weights, Element activations);

// Codes of 0 or ±1, with the magnitudes as scales: exact for a constant with one value a channel.
Tensor channel_value_codes(const Tensor& values, Element element);

}  // namespace circlet
