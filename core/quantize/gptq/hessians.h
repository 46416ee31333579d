#pragma once

#include <unordered_map>

#include "interpreter/observer.h"
#include "quantize/gptq/moments.h"
#include "quantize/gptq/weight_matrix.h"
#include "quantize/statistics.h"

namespace circlet {

// The longest patch that gets a Hessian. GPTQ holds two such matrices, of 822 MB each.
constexpr int kMostHessianDepth = 14'336;

// Records H = (2/N)·Σ p·pᵀ for each weighted layer, over N samples and all patches p, with zeros for
// padding. A change Δ to a row of weights then adds ½·ΔᵀHΔ to a sample's squared error.
class HessianObserver : public ExecutionObserver {
 public:
  // Of the graphs from `first_graph` on. Fails if the matrices would not fit in memory.
  explicit HessianObserver(const Module& module, int first_graph = 0);

  bool wants_operator(const Node& node) const override { return families_.contains(&node); }
  void before_operator(const Call& call) override;

  // For Statistics::averages, of the samples that ran since the last call. "hessian/<layer>" is [d, d], or
  // [groups, d, d] for a grouped or depthwise layer. "patch_sum/<layer>" is (2/N)·Σ(p, 1), by group.
  NamedArrays take(int samples);

 private:
  struct Family {
    std::vector<std::string> keys;
    MomentAccumulator sums;
  };

  std::unordered_map<const Node*, Family> families_;  // By the first of the siblings.
};

// What `take` gave for a layer, by group, as sums over all samples. None if it was not recorded.
std::vector<Moments> recorded_moments(const Statistics& statistics, const std::string& key,
                                      const WeightMatrix& matrix);

}  // namespace circlet
