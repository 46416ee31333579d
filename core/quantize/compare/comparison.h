#pragma once

#include <string>
#include <vector>

#include "quantize/compare/metrics.h"

// What a second model's results have lost against a first one's.
namespace circlet {

struct PartError {
  std::string name;
  Metrics metrics;
};

struct OutputError {
  std::string name;
  Metrics metrics;
  std::vector<PartError> parts;  // Where the output concatenates tensors of unlike magnitudes.
  std::vector<float> points;     // For plots, some elements: each as the first's value, then the second's.
};

struct LayerError {
  std::string name;  // Of the layer's result.
  std::string operator_name;
  std::string type;     // In the second model.
  Metrics accumulated;  // With all the error that reached the layer.
  // Against the first model's layer, run on the same inputs as the second's. Empty if it cannot run alone.
  std::optional<Metrics> own;
};

struct Diagnosis {
  std::string tensor;  // Where it is worst. Empty if it is about the whole model.
  std::string problem;
  std::string remedy;
};

struct Comparison {
  // Top-1 at the first output, from 0 to 1.
  struct Accuracy {
    double first;
    double second;
  };

  int samples = 0;
  double sqnr = 0;  // Of the worst output, or the worst part of one.
  std::vector<OutputError> outputs;
  std::vector<LayerError> layers;
  std::optional<Accuracy> accuracy;  // If the samples have labels.
  std::vector<float> sample_sqnr;    // Of each sample's worst output.
  std::vector<Diagnosis> diagnoses;  // Only if layers were measured.
};

}  // namespace circlet
