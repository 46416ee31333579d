#pragma once

#include "quantize/compare/metrics.h"
#include "quantize/statistics.h"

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
  Statistics statistics;           // Of the first model, if layers are measured.

  void merge(const Tally& later);

  // To pass between workers.
  NamedArrays to_arrays() const;
  static Tally from_arrays(const NamedArrays& arrays);
};

}  // namespace circlet
