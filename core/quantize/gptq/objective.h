#pragma once

#include <optional>

#include "quantize/gptq/cholesky.h"
#include "quantize/gptq/moments.h"

namespace circlet {

// What a change Δ to a row of weights costs, over the recorded patches p with their drift r:
//   Σ(r − Δᵀp − β)² + λ‖Δ‖²  =  ΔᵀHΔ − 2Δᵀc + constant  =  ‖LᵀΔ − L⁻¹c‖² + constant
// The change β to the bias is the best for each Δ, which centres H and c; or 0 where there is no bias.
// Columns are sorted by rising H_jj, and rounded from the last to the first.
class Objective {
 public:
  Objective(Moments moments, bool has_bias);

  // Factors a part of H, with more damping after a failure. False when there is no more to do.
  bool step();
  // False if there were no patches, or they were not finite.
  bool is_usable() const { return cholesky_.has_value(); }

  int depth() const { return static_cast<int>(order_.size()); }
  // Each column's place in the patch.
  const std::vector<int>& order() const { return order_; }
  const Cholesky& cholesky() const { return *cholesky_; }
  double damping() const { return damping_; }
  // Of Σp·pᵀ, neither centred nor damped.
  double trace() const { return trace_; }
  bool has_drift() const { return !moments_.drift.empty(); }

  // c, for one output.
  std::vector<float> pull(int output) const;
  // Σ(r − β)²: the squared error with Δ = 0.
  double inherited_error(int output) const;
  double bias_change(int output, std::span<const float> delta) const;
  // What Δ adds to the squared error if the bias is left alone.
  double error_of_mean(int output, std::span<const float> delta) const;

 private:
  double centred(size_t i, size_t j) const;
  void start_factoring();

  Moments moments_;
  double inverse_count_;  // 0 without a bias.
  std::vector<int> order_;
  double trace_ = 0;
  double damping_ = 0;
  int attempts_left_ = 0;
  std::optional<Cholesky> cholesky_;
};

}  // namespace circlet
