#include "quantize/compare/symptoms.h"

#include <algorithm>
#include <cmath>

#include "ops/layer_geometry.h"
#include "quantize/concatenations.h"
#include "quantize/masks.h"
#include "quantize/operands.h"
#include "quantize/plan.h"
#include "quantize/ranges.h"
#include "quantize/weights.h"
#include "support/text.h"

namespace circlet {
namespace {

// Values that span fewer steps than this keep under 18 dB.
constexpr float kFewSteps = 8;
// How far an outlier is above what is typical.
constexpr float kOutlierRatio = 16;

// The scale of a quantized activation. 0 for a float one, or one that was not seen.
float step_of(const Patient& patient) {
  const Coding coding = Coding::of(patient.second->type);
  return coding.is_float() || observed_range(patient.subject.seen(*patient.first)).is_empty()
             ? 0
             : coding.grid.scale;
}

Range representable(const Patient& patient) { return Coding::of(patient.second->type).range(); }

// Not by the runtime, as that of probabilities is.
bool has_calibrated_range(const Patient& patient) {
  const Node* node = patient.first->producer();
  return step_of(patient) > 0 && (!node || role_of(*node) == Role::kOwnRange || shares_range(*node));
}

// In the units of the quantized model.
std::vector<Range> channel_ranges(const Patient& patient) {
  const TensorStatistics& seen = patient.subject.seen(*patient.first);
  std::vector<Range> ranges;
  for (size_t c = 0; c < seen.channel_min.size(); ++c) {
    const Range range = Range{seen.channel_min[c], seen.channel_max[c]}.clamped(patient.visible);
    const float gain = c < patient.gains.size() ? patient.gains[c] : 1;
    ranges.push_back({gain * range.min, gain * range.max});
  }
  return ranges;
}

struct Magnitude {
  float value;
  double count;
};

// Of the elements that matter and are not zero. None if equalisation has changed them since.
std::vector<Magnitude> elements_of(const Patient& patient) {
  std::vector<Magnitude> elements;
  if (!patient.gains.empty()) return elements;
  for (const auto& [low, high, count] : patient.subject.seen(*patient.first).histogram.bins()) {
    const float value = (low + high) / 2;
    if (value != 0 && value >= patient.visible.min && value <= patient.visible.max)
      elements.push_back({value, count});
  }
  return elements;
}

float median(std::vector<float> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The node that writes the quantized tensor, if both are layers with constant weights and these are
// quantized.
const Node* quantized_layer(const Patient& patient) {
  const auto has_constants = [](const Node* node) {
    return node && is_layer(*node) && node->operand(1)->is_constant() &&
           (!node->operand("bias") || node->operand("bias")->is_constant());
  };
  const Node* layer = patient.second->producer();
  return has_constants(patient.first->producer()) && has_constants(layer) &&
                 layer->operand(1)->type.is_quantized()
             ? layer
             : nullptr;
}

bool holds_masks(const CalibratedGraph& subject, const Value& value) {
  if (value.type.element != Element::FLOAT32) return false;
  if (!value.is_constant())
    return whole_range(subject.seen(value)).min < observed_range(subject.seen(value)).min;
  const std::vector<float> reals = value.constant().reals();
  return Range::of(reals).min < range_without_masks(reals, Range::of(reals)).min;
}

const Value& source_of_mask(const CalibratedGraph& subject, const Value& masked) {
  const Value* source = &masked;
  while (const Node* node = source->producer()) {
    const auto operand = std::ranges::find_if(
        node->operands(), [&](const Value* value) { return value && holds_masks(subject, *value); });
    if (operand == node->operands().end()) break;
    source = *operand;
  }
  return *source;
}

std::string more_precision(const Patient& patient) {
  return patient.second->type.element == Element::INT16
             ? "--target-sqnr or a qconf can keep these layers in float."
             : "use --dtype int16, or --target-sqnr for only the layers that need it.";
}

Symptom symptom(const Patient& patient, double severity, std::string problem, std::string remedy) {
  return {severity, {patient.first->name, std::move(problem), std::move(remedy)}};
}

}  // namespace

std::optional<Symptom> saturated_bias(const Patient& patient) {
  const Node* layer = quantized_layer(patient);
  const Value* bias = layer ? layer->operand("bias") : nullptr;
  if (!bias || !bias->type.is_quantized()) return std::nullopt;
  const std::vector<float> exact = bias_of(*patient.first->producer());
  const std::vector<float>& scales = bias->type.quantization.scale;
  const std::vector<float> stored = bias->constant().reals();
  int channels = 0;
  for (size_t c = 0; c < std::min(exact.size(), stored.size()) && !scales.empty(); ++c) {
    const double limit = std::ldexp(scales[c % scales.size()], bits_of(bias->type.element) - 1);
    // Some tools let it wrap round.
    channels += std::abs(exact[c]) > 1.001 * limit && std::abs(exact[c] - stored[c]) > step_of(patient);
  }
  if (channels == 0) return std::nullopt;
  return symptom(patient, channels,
                 formatted("Saturated bias: in {} of the {} channels of {}, the weights are so small that "
                           "the bias does not fit {}.",
                           channels, exact.size(), quote(patient.first->name), name_of(bias->type.element)),
                 "Quantize the float model again with Circlet, which gives such channels a coarser scale.");
}

std::optional<Symptom> uneven_weights(const Patient& patient) {
  const Node* layer = quantized_layer(patient);
  if (!layer || layer->operand(1)->type.quantization.scale.size() != 1) return std::nullopt;
  const WeightRows rows(*layer);
  const float step = layer->operand(1)->type.quantization.scale[0];
  std::vector<float> peaks;
  for (int row = 0; row < rows.count(); ++row) peaks.push_back(Range::of(rows.row(row)).peak() / step);
  const float widest = Range::of(peaks).max, typical = median(peaks);
  if (typical >= kFewSteps || widest < 4 * typical) return std::nullopt;
  return symptom(
      patient, -typical,
      formatted("Uneven weights: the channels of {} share one scale, and half of them reach at most {:.0f} "
                "of its {:.0f} steps.",
                quote(patient.first->name), typical, widest),
      "Give each channel its own scale with --granularity channel, or even them out with --equalize.");
}

std::optional<Symptom> unclamped_mask(const Patient& patient) {
  if (step_of(patient) == 0 || patient.first->is_input() || !holds_masks(patient.subject, *patient.first))
    return std::nullopt;
  const float steps = observed_range(patient.subject.seen(*patient.first)).width() / step_of(patient);
  const float depth = whole_range(patient.subject.seen(*patient.first)).min;
  // A clamped mask needs a few dozen, and a mask by itself needs only two codes.
  if (steps == 0 || steps >= 4 * kFewSteps || representable(patient).min > -200) return std::nullopt;
  const Value& source = source_of_mask(patient.subject, *patient.first);
  return symptom(patient, -steps,
                 formatted("Attention mask: the {} {} puts {:.3g} into {}, whose scale then leaves {:.2g} "
                           "steps for the scores.",
                           source.is_constant() ? "constant"
                           : source.is_input()  ? "input"
                                                : "tensor",
                           quote(source.name), depth, quote(patient.first->name), steps),
                 "Quantize the float model again with Circlet, which clamps masks; or mask with about -30, "
                 "which Softmax cannot tell from more.");
}

std::optional<Symptom> unlike_parts(const Patient& patient) {
  const Node* node = patient.first->producer();
  if (step_of(patient) == 0 || !node || !patient.gains.empty() || !joins_unlike_parts(patient.subject, *node))
    return std::nullopt;
  const auto width = [&](const Value* part) { return observed_range(patient.subject.seen(*part)).width(); };
  const std::vector<Value*> parts = activation_operands(*node);
  const Value* narrowest = *std::ranges::min_element(
      parts, {}, [&](const Value* part) { return width(part) > 0 ? width(part) : INFINITY; });
  const float steps = width(narrowest) / step_of(patient);
  if (steps >= 4 * kFewSteps) return std::nullopt;
  return symptom(patient, -steps,
                 formatted("Unlike ranges are concatenated: {} spans {:.3g}, which leaves {:.2g} steps for "
                           "its part {}, which spans {:.3g}.",
                           quote(patient.first->name), width(patient.first), steps, quote(narrowest->name),
                           width(narrowest)),
                 "At an output, --split-outputs gives each part its own scale. Elsewhere, raise the "
                 "concatenation and its readers to int16 with --target-sqnr or a qconf.");
}

std::optional<Symptom> outlier_channels(const Patient& patient) {
  if (!has_calibrated_range(patient)) return std::nullopt;
  const std::vector<Range> channels = channel_ranges(patient);
  std::vector<float> widths;
  for (const Range& range : channels) {
    if (range.max > range.min) widths.push_back(range.width());
  }
  if (widths.size() < 3) return std::nullopt;
  const auto widest = std::ranges::max_element(channels, {}, &Range::width);
  const float typical = median(widths), steps = typical / step_of(patient);
  if (steps >= kFewSteps || widest->width() < kOutlierRatio * typical) return std::nullopt;
  return symptom(
      patient, -steps,
      formatted("Outliers: channel {} of {} is {:.0f} times as wide as the typical one, which is left with "
                "{:.2g} steps.",
                widest - channels.begin(), quote(patient.first->name), widest->width() / typical, steps),
      "Between two weighted layers, --equalize evens the channels out. Elsewhere, " +
          more_precision(patient));
}

std::optional<Symptom> outlier_elements(const Patient& patient) {
  if (!has_calibrated_range(patient)) return std::nullopt;
  const std::vector<Magnitude> elements = elements_of(patient);
  if (elements.empty()) return std::nullopt;
  const float peak = std::max(-elements.front().value, elements.back().value);
  // Outliers that are clipped leave the others their steps, and are then an error themselves.
  const bool are_clipped = representable(patient).peak() < peak / 4;
  const float bulk = std::min(peak / kOutlierRatio, are_clipped ? peak : kFewSteps * step_of(patient));
  double all = 0, far = 0;
  for (const auto [value, count] : elements) {
    all += count;
    far += std::abs(value) > bulk ? count : 0;
  }
  if (far > 0.01 * all) return std::nullopt;
  return symptom(patient, -far / all,
                 formatted("Outliers: {} reaches {:.3g}, but {:.2f}% of its values are within {:.3g}; {}.",
                           quote(patient.first->name), peak, 100 * (1 - far / all), bulk,
                           are_clipped ? "the others are clipped" : "the others set the scale"),
                 "Drop faulty samples. If the outliers do not matter, --ranges element-percentile clips "
                 "them; if they do, " +
                     more_precision(patient));
}

std::optional<Symptom> clipping(const Patient& patient) {
  constexpr double kPoorSqnr = 20;
  if (!has_calibrated_range(patient)) return std::nullopt;
  const Range held = representable(patient);
  double signal = 0, noise = 0;
  Range reached;
  for (const auto [value, count] : elements_of(patient)) {
    const double excess = value - std::clamp(value, held.min, held.max);
    signal += count * value * value;
    noise += count * excess * excess;
    reached = reached.united({value, value});
  }
  if (decibels(signal, noise) >= kPoorSqnr) return std::nullopt;
  return symptom(patient, noise / signal,
                 formatted("Clipping: {} holds {:.3g} to {:.3g}, but these samples reach {:.3g} to {:.3g}. "
                           "It was calibrated on too few samples, on unlike ones, or with tight percentiles.",
                           quote(patient.first->name), held.min, held.max, reached.with_zero().min,
                           reached.with_zero().max),
                 "Calibrate on 100 or more samples that are like these and scaled the same way, or try "
                 "--ranges minmax.");
}

std::optional<Symptom> dead_channels(const Patient& patient) {
  // In fewer values, a channel behind a Relu may be silent by chance.
  constexpr int64_t kEnoughValues = 100;
  const TensorStatistics& seen = patient.subject.seen(*patient.first);
  const int64_t channels = std::ssize(seen.channel_min);
  if (!quantized_layer(patient) || channels < 2 ||
      patient.first->shape().settled().count() / channels * std::ssize(seen.min) < kEnoughValues)
    return std::nullopt;
  int64_t dead = 0;
  for (int64_t c = 0; c < channels; ++c)
    dead += seen.channel_max[c] - seen.channel_min[c] <= 1e-6 * observed_range(seen).width();
  if (8 * dead < channels) return std::nullopt;
  return symptom(patient, static_cast<double>(dead) / static_cast<double>(channels),
                 formatted("Dead channels: {} of the {} channels of {} never change on these samples, so "
                           "their range is unknown.",
                           dead, channels, quote(patient.first->name)),
                 "If other data would wake them, add it to the samples. If training left them dead, they do "
                 "no harm with --granularity channel, and pruning them saves room.");
}

}  // namespace circlet
