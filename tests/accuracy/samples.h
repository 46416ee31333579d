#pragma once

#include "harness/models.h"
#include "quantize/calibrator.h"
#include "quantize/gptq/hessians.h"

namespace circlet {

inline std::vector<Sample> samples_for(const Module& module, int count, int first_seed = 1) {
  std::vector<Sample> samples;
  for (int i = 0; i < count; ++i) samples.push_back(random_inputs(module, first_seed + i));
  return samples;
}

inline Statistics with_hessians(const Module& module, std::span<const Sample> samples) {
  HessianObserver observer(module);
  Calibrator calibrator(module, {&observer});
  for (const Sample& sample : samples) calibrator.add(sample);
  Statistics statistics = calibrator.take();
  statistics.averages = observer.take(statistics.samples);
  return statistics;
}

}  // namespace circlet
