#pragma once

#include "quantize/job.h"

namespace circlet {

// The most that GPTQ holds of the samples' activations.
constexpr int64_t kGptqActivationBytes = int64_t{1} << 30;

// Whether the settings call for GPTQ, given data: by name, or through four-bit weights.
bool wants_gptq(const QuantizeSettings& settings);
// As many as its time and memory allow; 0 if it is not wanted.
int gptq_samples_wanted(const Module& module, const QuantizeSettings& settings, int available);

// Chooses the draft's weights. With samples it goes layer after layer, each on the output of the quantized
// ones before it; otherwise it uses the recorded Hessians. Null if GPTQ is not wanted.
std::unique_ptr<Stage> gptq_stage(Draft& draft, bool corrects_biases);

}  // namespace circlet
