#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/element.h"

namespace circlet {

enum class Granularity : uint8_t { kChannel, kLayer };
enum class Rounding : uint8_t { kNearest, kGptq };
// The runtime that is to run the result.
enum class Target : uint8_t { kAny, kOne, kLiteRt, kTfliteMicro };
inline bool is_tflite(Target target) { return target == Target::kLiteRt || target == Target::kTfliteMicro; }

enum class RangeMethod : uint8_t {
  kAutomatic,  // Whichever gives the least output error.
  // From the extremes of each sample:
  kMinMax,
  kPercentile,
  kMovingAverage,
  // From the histogram of the elements:
  kElementPercentile,
  kLeastSquares,
  kEntropy
};

struct RangeSettings {
  RangeMethod method = RangeMethod::kAutomatic;
  std::optional<double> min_percentile;  // 1 of samples, or 0.001 of elements.
  std::optional<double> max_percentile;  // 99 of samples, or 99.999 of elements.
  int moving_average_batch = 16;
  double moving_average_constant = 0.1;
  // Spends no codes on values that the readers cannot tell apart, such as those below 0 before a Relu.
  bool trim = false;  // Automatic ranges always do.
};

// One entry of a qconf file. A layer is named by its output tensor.
struct LayerSettings {
  std::vector<std::string> names;
  Element activations = Element::INT16;  // FLOAT32 leaves the layer as it is.
  Granularity granularity = Granularity::kChannel;
  std::optional<Element> weights;  // If empty, what goes with `activations`.
  // By label: the names that other converters give to the same layers.
  std::map<std::string, std::vector<std::string>> alternates;
};

struct QuantizeSettings {
  Target target = Target::kAny;
  std::optional<Element> activations;  // If empty: what suits `weights`; else int8 for TFLite, or uint8.
  // If empty: like the activations, but int8 with `weights_only` or for a TFLite runtime.
  std::optional<Element> weights;
  bool weights_only = false;
  Granularity granularity = Granularity::kChannel;
  int block_size = 0;  // How many weights share a scale, where the format has blocks. 0 for a whole channel.
  std::vector<LayerSettings> layers;
  // Quantizes even what is better left in float: a spelled-out normalisation, an output of unlike parts.
  bool insists_on_integers = false;

  RangeSettings ranges;
  std::optional<Rounding> rounding;  // If empty: GPTQ for four bits when there is data.
  // If empty: tried when the ranges are automatic, and otherwise off; but GPTQ corrects biases by default.
  std::optional<bool> correct_biases;
  std::optional<bool> equalize;

  // One for all, or one for each. If empty: float32, but like the activations for TFLite Micro.
  std::vector<Element> input_types;
  std::vector<Element> output_types;
  bool split_outputs = false;     // Each part of a concatenated output becomes an output.
  bool keep_output_names = true;  // Otherwise a converted output is "<name>_Dequantize", as in ONE.
  bool save_ranges = false;       // Activations keep their calibrated min and max.

  std::optional<double> target_sqnr;   // In dB.
  std::optional<int64_t> size_budget;  // In bytes of weights.

  // The default types, with the defaults above applied. FLOAT32 activations for `weights_only`.
  Element activation_type() const;
  Element weight_type() const;
};

// What one-quantize does unless told otherwise: per layer, percentiles 1 and 99, nothing tried or
// corrected, and inputs and outputs of the quantized type. It calibrates the result of `round_weights`.
QuantizeSettings one_quantize_settings(Element activations);

}  // namespace circlet
