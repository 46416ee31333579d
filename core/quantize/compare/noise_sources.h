#pragma once

#include "quantize/job.h"

// Where the noise in a quantized model comes from, and how much of each source reaches the outputs.
namespace circlet {

// One layer's weights, or one activation.
struct NoiseSource {
  int graph;
  const Value* tensor;  // The activation, or the layer's result, in the float model.
  bool is_weights;
  Type rounded;                    // Of the weights or the activation.
  std::vector<const Node*> nodes;  // The noise is gone once all of these are more precise.
  double noise = 0;                // As a share of the signal.
};

// Ranks the sources of a finished job. With samples, it rounds one source at a time in the float model and
// measures the outputs. Without, it takes each layer's ΔᵀHΔ / WᵀHW, with H = I where none was recorded. Where
// GPTQ ran, the noise of weights counts by the share that the Hessian lets it leave.
class NoiseRanking {
 public:
  NoiseRanking(const Draft& draft, std::span<const Sample> samples, bool weights_only);

  // False once all are ranked.
  bool step();
  Progress progress() const {
    return {"Ranking layers", static_cast<int>(next_), static_cast<int>(sources_.size())};
  }
  const std::vector<NoiseSource>& sources() const { return sources_; }

 private:
  void list_sources(int graph, bool weights_only);
  double share_left(const NoiseSource& source) const;
  double noise_by_hessian(const NoiseSource& source) const;
  double noise_at_outputs(std::span<const NoiseSource> sources) const;

  const Draft& draft_;
  Module plain_;                                       // Rounded to the nearest.
  std::vector<std::vector<const Node*>> plain_nodes_;  // By graph and id.
  std::vector<Sample> samples_;
  std::vector<NoiseSource> sources_;
  size_t together_ = 1;  // How many sources share one measurement.
  size_t next_ = 0;
};

}  // namespace circlet
