#pragma once

#include "harness/models.h"
#include "quantize/calibrator.h"
#include "quantize/gptq/hessians.h"
#include "quantize/job.h"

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

// Inputs in which neighbours are alike and the mean is not 0, as in real activations.
inline std::vector<Sample> smooth_samples(const Module& module, int count, int first_seed = 1) {
  std::vector<Sample> samples = samples_for(module, count, first_seed);
  for (Tensor& input : samples | std::views::join) {
    std::vector<float> values = input.reals();
    for (size_t i = 1; i < values.size(); ++i) values[i] = 0.9F * values[i - 1] + 0.2F * values[i] + 0.03F;
    input = Tensor::of(input.shape(), values);
  }
  return samples;
}

inline Quantized run_job(const Module& module, Statistics statistics, QuantizeSettings settings,
                         std::vector<Sample> samples) {
  QuantizationJob job(module, std::move(statistics), std::move(settings), std::move(samples));
  while (job.step()) continue;
  return job.result();
}

inline Quantized run_job(const Module& module, const QuantizeSettings& settings,
                         const std::vector<Sample>& samples) {
  return run_job(module, calibrate(module, samples), settings, samples);
}

}  // namespace circlet
