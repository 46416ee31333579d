#pragma once

#include "quantize/job.h"

// No one method wins on all models, so automatic ranges try a few, one change at a time, and keep each change
// that lowers the error at the outputs.
namespace circlet {

// `count` of the samples, or all if there are no more.
std::vector<Sample> spread_evenly(std::span<const Sample> samples, size_t count);

// What running one sample costs, in multiply-adds.
double work_of(const Module& module);

// As many as cost an eighth of calibration in all, or a moment if that is more. A sample tells the dynamic
// sizes.
int trial_samples(const Module& module, int available, const Sample& sample = {});

// Settles the draft's range method, equalisation and bias correction. Without samples, or unless the ranges
// are automatic, it runs nothing and applies the settings.
std::unique_ptr<Stage> make_trials(Draft& draft);

}  // namespace circlet
