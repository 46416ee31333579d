#pragma once

#include "quantize/job.h"

namespace circlet {

inline bool wants_search(const QuantizeSettings& settings) {
  return settings.target_sqnr || settings.size_budget;
}
int search_samples_wanted(const Module& module, const QuantizeSettings& settings, int available);

// Raises a few layers until the outputs reach `target_sqnr`, or as many four-bit layers as fit `size_budget`,
// and leaves the draft's result. Each try is a whole job, so the result is the model that was measured. Fails
// if no choice of layers will do.
std::unique_ptr<Stage> precision_search(Draft& draft);

}  // namespace circlet
