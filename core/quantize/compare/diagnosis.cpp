#include "quantize/compare/diagnosis.h"

#include <algorithm>

#include "quantize/compare/symptoms.h"
#include "quantize/operands.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr int kEnoughSamples = 20;
constexpr double kPoorSqnr = 20;

using Check = std::optional<Symptom> (*)(const Patient&);

// One cause often shows in the tensors that follow it, and looks like another there.
bool inherits_grid(const Value& value) {
  return value.producer() && picks_elements(*value.producer()) &&
         activation_operands(*value.producer()).size() == 1;
}

// A tensor gets the first of the checks that finds something.
void add_causes(const Module& first, const Statistics& statistics, const Module& second,
                std::span<const Check> checks, std::span<const Check> already_told,
                std::vector<Diagnosis>& diagnoses) {
  const CalibratedGraph subject{first.main(), 0, statistics};
  const VisibleRanges visible(first.main(), statistics);
  std::vector<Symptom> worst(checks.size());
  std::vector<size_t> counts(checks.size());
  for (const Counterparts& tensors : match_layers(first, second)) {
    if (inherits_grid(*tensors.first)) continue;
    const Patient patient{tensors, subject, visible.of(*tensors.first)};
    for (size_t i = 0; i < checks.size(); ++i) {
      const std::optional<Symptom> symptom = checks[i](patient);
      if (!symptom) continue;
      if (counts[i]++ == 0 || symptom->severity > worst[i].severity) worst[i] = *symptom;
      break;
    }
  }
  for (size_t i = 0; i < checks.size(); ++i) {
    if (counts[i] == 0 || std::ranges::contains(already_told, checks[i])) continue;
    Diagnosis& diagnosis = diagnoses.emplace_back(worst[i].diagnosis);
    if (counts[i] > 1) diagnosis.problem += formatted(" It is the worst of {} such tensors.", counts[i]);
  }
}

std::vector<Diagnosis> causes(const Module& first, const Statistics& statistics, const Module& second,
                              std::span<const Check> already_told) {
  constexpr Check kOfLayers[] = {saturated_bias, uneven_weights};
  constexpr Check kOfGrids[] = {unclamped_mask, unlike_parts, outlier_channels, outlier_elements, clipping};
  constexpr Check kOfData[] = {dead_channels};
  std::vector<Diagnosis> diagnoses;
  for (const auto checks : {std::span<const Check>(kOfLayers), {kOfGrids}, {kOfData}})
    add_causes(first, statistics, second, checks, already_told, diagnoses);
  return diagnoses;
}

// Empty unless its own signal-to-noise ratio is `below` that.
std::optional<Diagnosis> worst_layer(const Module& second, const Comparison& comparison, double below) {
  const auto own = [](const LayerError& layer) { return layer.own ? layer.own->sqnr : kMostDecibels; };
  const auto layer = std::ranges::min_element(comparison.layers, {}, own);
  if (layer == comparison.layers.end() || own(*layer) >= below) return std::nullopt;
  const auto has_bits = [&](int bits) {
    return std::ranges::any_of(second.main().values(), [&](const Value& value) {
      return value.type.is_quantized() && bits_of(value.type.element) <= bits;
    });
  };
  return Diagnosis{
      layer->name,
      formatted("The layer that adds the most error is {} ({}), with {:.1f} dB of its own.",
                quote(layer->name), layer->operator_name, own(*layer)),
      has_bits(4) ? "Four-bit weights need GPTQ, and so --data. Beyond that, --size-budget or --target-sqnr "
                    "gives eight bits to the layers that need them."
      : has_bits(16)
          ? "--target-sqnr finds the layers that matter at the output, and raises them to int16 or float."
          : "Neither model rounds there, so check its weights and options in both."};
}

}  // namespace

std::vector<Diagnosis> diagnose_calibration(const Module& original, const Statistics& statistics,
                                            const Module& quantized) {
  constexpr Check kNoted[] = {unlike_parts};
  std::vector<Diagnosis> diagnoses = causes(original, statistics, quantized, kNoted);
  if (statistics.samples > 0 && statistics.samples < kEnoughSamples) {
    diagnoses.push_back({"",
                         formatted("Too few samples: with only {}, each bound of a range will be passed by "
                                   "about 1 in {} new samples.",
                                   statistics.samples, statistics.samples + 1),
                         "Calibrate on 100 or more that are like those the model will see."});
  }
  return diagnoses;
}

std::vector<Diagnosis> diagnose_comparison(const Module& first, const Statistics& statistics,
                                           const Module& second, const Comparison& comparison) {
  std::vector<Diagnosis> diagnoses = causes(first, statistics, second, {});
  const std::optional<Diagnosis> worst =
      comparison.sqnr < kPoorSqnr
          ? worst_layer(second, comparison, diagnoses.empty() ? kMostDecibels : kPoorSqnr)
          : std::nullopt;
  if (worst && !std::ranges::contains(diagnoses, worst->tensor, &Diagnosis::tensor))
    diagnoses.push_back(*worst);
  return diagnoses;
}

}  // namespace circlet
