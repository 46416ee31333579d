#include "quantize/gptq/objective.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace circlet {

Objective::Objective(Moments moments, bool has_bias)
    : moments_(std::move(moments)),
      inverse_count_(has_bias ? 1 / moments_.count : 0),
      order_(moments_.patch.size()) {
  const size_t size = order_.size();
  std::vector<double> diagonal(size);
  double mean = 0;
  for (size_t i = 0; i < size; ++i) {
    diagonal[i] = centred(i, i);
    mean += diagonal[i] / depth();
    trace_ += moments_.gram[i * size + i];
  }
  const double drift = std::reduce(moments_.drift_squares.begin(), moments_.drift_squares.end());
  if (!(moments_.count > 0) || !std::isfinite(mean + drift)) return;

  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_,
                    [&](int i, int j) { return std::pair(diagonal[i], i) < std::pair(diagonal[j], j); });
  // With few patches for its size, H describes those patches better than it does the next ones.
  const double share = 0.01 + 0.1 * depth() / moments_.count;
  // Centring cancels digits. A column that was always 0 has damping alone, and so is rounded plainly.
  damping_ = std::max(share * mean, 1e-6 * trace_ / depth());
  if (damping_ < 1e-30) damping_ = 1;
  attempts_left_ = 8;
}

double Objective::centred(size_t i, size_t j) const {
  const float* patch = moments_.patch.data();
  return moments_.gram[i > j ? i * order_.size() + j : j * order_.size() + i] -
         inverse_count_ * patch[i] * patch[j];
}

void Objective::start_factoring() {
  const size_t size = order_.size();
  std::vector<float> hessian(size * size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j <= i; ++j)
      hessian[i * size + j] = static_cast<float>(centred(order_[i], order_[j]) + (i == j ? damping_ : 0));
  }
  cholesky_.emplace(std::move(hessian), depth());
}

bool Objective::step() {
  if (attempts_left_ == 0) return false;
  if (!cholesky_) start_factoring();
  if (!cholesky_->advance()) {
    cholesky_.reset();
    damping_ *= 10;
    --attempts_left_;
  } else if (cholesky_->is_complete()) {
    moments_.gram = std::vector<float>();
    attempts_left_ = 0;
  }
  return attempts_left_ > 0;
}

std::vector<float> Objective::pull(int output) const {
  std::vector<float> pull(order_.size());
  // From few patches, a row would learn to repair noise that never comes again.
  const double trust = moments_.count / (moments_.count + 2 * depth());
  for (size_t j = 0; j < pull.size() && has_drift(); ++j) {
    pull[j] =
        static_cast<float>(trust * (moments_.cross[output * pull.size() + order_[j]] -
                                    inverse_count_ * moments_.drift[output] * moments_.patch[order_[j]]));
  }
  return pull;
}

double Objective::inherited_error(int output) const {
  return has_drift() ? moments_.drift_squares[output] - inverse_count_ * std::pow(moments_.drift[output], 2)
                     : 0;
}

double Objective::bias_change(int output, std::span<const float> delta) const {
  double sum = has_drift() ? moments_.drift[output] : 0;
  for (size_t j = 0; j < delta.size(); ++j) sum -= double{delta[j]} * moments_.patch[order_[j]];
  return inverse_count_ * sum;
}

double Objective::error_of_mean(int output, std::span<const float> delta) const {
  return moments_.count * std::pow(bias_change(output, delta), 2);
}

}  // namespace circlet
