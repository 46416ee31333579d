#include "quantize/compare/metrics.h"

#include <algorithm>
#include <cmath>

namespace circlet {

double decibels(double signal, double noise) {
  if (noise <= 0) return kMostDecibels;
  return std::clamp(10 * std::log10(signal / noise), -kMostDecibels, kMostDecibels);
}

std::vector<size_t> greatest_indices(std::span<const float> values, size_t k) {
  const auto is_greater = [&](size_t i, size_t j) {
    return values[i] > values[j] || (std::isnan(values[j]) && !std::isnan(values[i]));
  };
  std::vector<size_t> greatest;
  for (size_t i = 0; i < values.size(); ++i) {
    if (greatest.size() == k && !is_greater(i, greatest.back())) continue;
    if (greatest.size() == k) greatest.pop_back();
    greatest.insert(std::ranges::upper_bound(greatest, i, is_greater), i);
  }
  return greatest;
}

void ErrorSums::add(std::span<const float> a, std::span<const float> b, Range visible) {
  ErrorSums sample;
  double* const sums = sample.sums_.data();
  const float *first = a.data(), *second = b.data();
  const double least = visible.min, most = visible.max;
  double low = INFINITY, high = -INFINITY, worst = 0;
  for (size_t i = 0, size = a.size(); i < size; ++i) {
    double x = first[i], y = second[i];
    if ((x < least && y < least) || (x > most && y > most)) continue;
    x = x < least ? least : x > most ? most : x;
    y = y < least ? least : y > most ? most : y;
    const double error = std::abs(x - y);
    if (!std::isfinite(error)) {
      sums[kNotFinite] += x != y && !(std::isnan(x) && std::isnan(y));
      continue;
    }
    sums[kElements] += 1;
    sums[kSignal] += x * x;
    sums[kNoise] += error * error;
    sums[kProduct] += x * y;
    sums[kAbsolute] += error;
    sums[kRelative] += x != 0 ? error / std::abs(x) : 0;
    sums[kNonZero] += x != 0;
    low = x < low ? x : low;
    high = x > high ? x : high;
    worst = error > worst ? error : worst;
  }
  sums[kSamples] = 1;
  sums[kPeakRatio] = worst / (high > low ? high - low : 1);
  merge(sample);
}

void ErrorSums::add_ranks(std::span<const float> a, std::span<const float> b) {
  const std::vector<size_t> first = greatest_indices(a, 5), second = greatest_indices(b, 5);
  if (first.empty()) return;
  sums_[kTop1] += first[0] == second[0];
  sums_[kTop1Samples] += 1;
  if (first.size() < 5) return;
  for (const size_t index : first) sums_[kTop5] += std::ranges::contains(second, index) / 5.0;
  sums_[kTop5Samples] += 1;
}

void ErrorSums::merge(const ErrorSums& other) {
  for (int term = 0; term < kTerms; ++term) sums_[term] += other.sums_[term];
}

Metrics ErrorSums::metrics() const {
  // Σb² = Σ(a − b)² − Σa² + 2Σab
  const double lengths = std::sqrt(sums_[kSignal] * (sums_[kNoise] - sums_[kSignal] + 2 * sums_[kProduct]));
  const bool are_equal = sums_[kNoise] == 0 && sums_[kNotFinite] == 0;
  Metrics metrics{.sqnr = sums_[kNotFinite] > 0 ? -kMostDecibels : decibels(sums_[kSignal], sums_[kNoise]),
                  .cosine = lengths > 0 ? std::clamp(sums_[kProduct] / lengths, -1.0, 1.0) : are_equal,
                  .mae = mean(kAbsolute, kElements),
                  .mse = mean(kNoise, kElements),
                  .mape = 100 * mean(kRelative, kNonZero),
                  .mpeir = mean(kPeakRatio, kSamples)};
  if (sums_[kTop1Samples] > 0) metrics.top1_match = mean(kTop1, kTop1Samples);
  if (sums_[kTop5Samples] > 0) metrics.top5_match = mean(kTop5, kTop5Samples);
  return metrics;
}

}  // namespace circlet
