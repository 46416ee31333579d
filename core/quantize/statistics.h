#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/module.h"
#include "quantize/histogram.h"

namespace circlet {

// One tensor for each input of a model.
using Sample = std::vector<Tensor>;
using NamedArrays = std::map<std::string, Tensor>;

// What calibration saw of one float activation.
struct TensorStatistics {
  // One a sample, leaving out NaN, −FLT_MAX and attention masks. NaN if that leaves nothing.
  std::vector<float> min;
  std::vector<float> max;
  // One an index of the last axis, over all samples, leaving out only NaN. Just one where that axis is
  // dynamic, and in subgraphs.
  std::vector<float> channel_min;
  std::vector<float> channel_max;
  std::vector<double> channel_sum;  // Of each sample's mean.
  Histogram histogram;              // An estimate, from some elements of each sample.
};

// What calibration saw of a model. Apart from `averages`, the result of merging is the same to the last
// bit however the samples were divided.
struct Statistics {
  uint64_t fingerprint = 0;
  int samples = 0;
  std::map<std::string, TensorStatistics> tensors;  // By `statistics_key`.
  // Further float32 arrays, each a mean over the samples, by their names in the file: "hessian/<layer>".
  NamedArrays averages;

  // Appends later samples. Fails if they are of another model.
  void merge(const Statistics& later);
  // Fails unless these were recorded on `module`.
  void require_model(const Module& module) const;

  // What a statistics file holds: "min/<tensor>", "max/<tensor>", the averages, and arrays of our own.
  NamedArrays to_arrays() const;
  // Fails if an array is missing or malformed, or the version is another.
  static Statistics from_arrays(const NamedArrays& arrays);
};

// A tensor's unique name, preceded by "subgraph <n>/" outside the main graph.
std::string statistics_key(int graph, const std::string& name);

// A hash of the operators, options, names and constants. Saving and opening a model keeps it.
uint64_t fingerprint_of(const Module& module);

}  // namespace circlet
