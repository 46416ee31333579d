#pragma once

#include "quantize/compare/comparison.h"
#include "quantize/compare/matching.h"
#include "quantize/compare/visible_ranges.h"

// The known causes of lost accuracy, each as a check on one tensor and the operator that writes it.
namespace circlet {

// `first` is in the float model, and `second` in the quantized one.
struct Patient : Counterparts {
  const CalibratedGraph& subject;
  Range visible;
};

struct Symptom {
  double severity = 0;  // Among symptoms of one cause.
  Diagnosis diagnosis;
};

std::optional<Symptom> saturated_bias(const Patient& patient);
std::optional<Symptom> uneven_weights(const Patient& patient);
std::optional<Symptom> unclamped_mask(const Patient& patient);
std::optional<Symptom> unlike_parts(const Patient& patient);
std::optional<Symptom> outlier_channels(const Patient& patient);
std::optional<Symptom> outlier_elements(const Patient& patient);
std::optional<Symptom> clipping(const Patient& patient);
std::optional<Symptom> dead_channels(const Patient& patient);

}  // namespace circlet
