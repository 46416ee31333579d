#pragma once

#include "quantize/settings.h"
#include "quantize/statistics.h"

namespace circlet {

// Weights that are already rounded, for one layer.
struct LayerWeights {
  // Shaped like the float weights, with their grid: per tensor, per channel or in blocks. A channel
  // whose scale is too fine for its bias is rounded again.
  Tensor codes;
  std::vector<float> bias;  // One a channel, in place of the layer's own. Empty to keep that.
};
// By the `statistics_key` of the layer's output tensor.
using ChosenWeights = std::map<std::string, LayerWeights>;

// Something that the user should know about a result.
struct Note {
  enum class Kind : uint8_t { kChoice, kStaysFloat, kMask, kUnlikeParts, kLargeBias };

  Kind kind;
  std::string tensor;  // Empty if it is about the whole model.
  std::string text;    // A whole sentence.
};

// How much less error a layer's output has than with plain rounding.
struct RoundingGain {
  std::string tensor;
  double decibels;
  double share_left;  // Of the noise that these weights alone would cause.
};

struct Quantized {
  Module module;
  std::vector<Note> notes;
  std::vector<RoundingGain> gains;  // Of GPTQ.
  // All of the qconf, if a search for a target or within a budget has added to it.
  std::optional<std::vector<LayerSettings>> layers;
};

// Quantizes in one step, without running the model. Of the settings, it leaves to QuantizationJob those
// that need trials or change the float model: automatic ranges (it takes least squares), `equalize`,
// `split_outputs`, `rounding`, `target_sqnr` and `size_budget`. Weights only needs no statistics.
//
// Every tensor keeps its name, and a conversion of it is "<name>_Quantize" or "<name>_Dequantize". But an
// output's name goes to its conversion, and the operator's own result is then "<name>_unconverted".
Quantized quantize(const Module& module, const Statistics& statistics, const QuantizeSettings& settings,
                   const ChosenWeights& chosen = {});

// The float model with its weights moved to the grids that `quantize` would give them.
Module round_weights(const Module& module, const QuantizeSettings& settings);

}  // namespace circlet
