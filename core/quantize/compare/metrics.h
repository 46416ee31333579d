#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "quantize/grid.h"

namespace circlet {

// Ratios in dB stay within this, so that equal tensors give a number.
constexpr double kMostDecibels = 200;

double decibels(double signal, double noise);

// How far a tensor b is from its reference a, over all samples.
struct Metrics {
  double sqnr = 0;    // 10·log₁₀(Σa² / Σ(a − b)²)
  double cosine = 0;  // Σab / √(Σa²·Σb²)
  double mae = 0;
  double mse = 0;
  double mape = 0;   // 100·mean |(a − b) / a|, where a is not 0.
  double mpeir = 0;  // Each sample's max |a − b| / (max a − min a), averaged.
  // The share of a's k greatest elements that are among b's. Of outputs with at least k elements.
  std::optional<double> top1_match;
  std::optional<double> top5_match;
};

// What the metrics are made from. Those of different samples add up.
class ErrorSums {
 public:
  // One sample, clamped to `visible`. Elements that lie beyond it in both are left out, as are those that are
  // the same NaN or infinity. Any other element that is not finite gives the worst `sqnr` there is.
  void add(std::span<const float> a, std::span<const float> b, Range visible = Range::everything());
  void add_ranks(std::span<const float> a, std::span<const float> b);
  void merge(const ErrorSums& other);

  Metrics metrics() const;
  bool has_samples() const { return sums_[kSamples] > 0; }
  // The mean of a².
  double power() const { return mean(kSignal, kElements); }

 private:
  enum Term {
    kSamples,
    kElements,
    kNotFinite,
    kSignal,
    kNoise,
    kProduct,
    kAbsolute,
    kRelative,
    kNonZero,
    kPeakRatio,
    kTop1,
    kTop1Samples,
    kTop5,
    kTop5Samples,
    kTerms
  };

  double mean(Term sum, Term count) const { return sums_[count] > 0 ? sums_[sum] / sums_[count] : 0; }

  std::array<double, kTerms> sums_{};
};

// The indices of the k greatest values, greatest first. Ties go to the lower index, and NaN comes last.
std::vector<size_t> greatest_indices(std::span<const float> values, size_t k);

}  // namespace circlet
