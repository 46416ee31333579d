#pragma once

#include "ir/tensor.h"
#include "quantize/compare/metrics.h"

namespace circlet {

// All that a comparison keeps of its samples. Workers each fill one, and merge them in the samples' order.
struct Tally {
  static constexpr int kPointsPerSample = 16;
  static constexpr int kPlottedSamples = 64;

  std::vector<ErrorSums> errors;
  std::vector<float> sample_sqnr;
  std::vector<float> points;  // By sample, output, point and model.
  int64_t labels = 0;
  std::array<int64_t, 2> right{};  // By model.

  void merge(const Tally& later);

  // To pass between workers.
  std::vector<Tensor> to_arrays() const;
  static Tally from_arrays(std::span<const Tensor> arrays);
};

}  // namespace circlet
