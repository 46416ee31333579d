#pragma once

#include <memory>

#include "quantize/calibrator.h"
#include "quantize/compare/comparison.h"
#include "quantize/compare/matching.h"
#include "quantize/compare/parts.h"
#include "quantize/compare/recorder.h"
#include "quantize/compare/tally.h"

namespace circlet {

// Runs two models on the same samples, and measures the second against the first. It holds the tensors of
// one sample at a time. The modules must outlive it.
class Comparator {
 public:
  enum class Detail : uint8_t { kOutputs, kLayers };

  // Fails if the inputs or the outputs of the two do not correspond.
  Comparator(const Module& first, const Module& second, Detail detail);

  // Inputs for the first model. There are no labels, or one for each row of the batch.
  void add(std::span<const Tensor> inputs, std::span<const int64_t> labels = {});
  // What came of the samples since the last call.
  Tally take();
  void merge(const Tally& later) { tally_.merge(later); }
  Comparison result() const;

 private:
  struct Output : Counterparts {
    std::vector<Part> parts;
    size_t sums;  // Where in the tally. Those of the parts follow.
  };
  struct Layer : Counterparts {
    size_t sums;  // Accumulated, then own.
    Region region;
    std::unique_ptr<Interpreter> alone;  // Of that region of the first model.
  };

  void isolate(Layer& layer) const;
  double add_output(const Output& output);
  void add_layers(std::span<const Tensor> inputs);
  void add_layer(const Layer& layer, Range visible);
  void add_labels(std::span<const int64_t> labels);
  std::vector<float> second_reals(const Counterparts& match) const;
  OutputError output_error(size_t position) const;

  const Module& first_model_;
  const Module& second_model_;
  std::vector<Output> outputs_;
  std::vector<Layer> layers_;
  std::unordered_map<const Value*, size_t> layer_of_;  // By the tensor of the first model.
  std::optional<Recorder> first_;
  std::optional<Recorder> second_;
  std::optional<Calibrator> calibrator_;  // Of the first model, if layers are measured.
  Tally tally_;
};

// For samples that are all at hand.
Comparison compare(const Module& first, const Module& second, std::span<const Sample> samples,
                   Comparator::Detail detail = Comparator::Detail::kOutputs);

}  // namespace circlet
