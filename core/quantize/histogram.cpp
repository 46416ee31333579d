#include "quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "kernels/reductions.h"
#include "support/error.h"

namespace circlet {
namespace {

constexpr int kDroppedBits = 23 - std::countr_zero(unsigned{Histogram::kBinsPerOctave});
constexpr int kTopLevel = std::bit_cast<int32_t>(FLT_MAX) >> kDroppedBits;

float least_of_level(int level) {
  return level > kTopLevel ? FLT_MAX : std::bit_cast<float>(std::max(level, 0) << kDroppedBits);
}

}  // namespace

Histogram::Histogram(std::span<const int64_t, kStoredSize> stored)
    : top_(static_cast<int>(stored[0])), zeros_(stored[1]) {
  const bool are_counts =
      std::ranges::all_of(stored, [](int64_t n) { return n >= 0 && n < int64_t{1} << 52; });
  require(are_counts && stored[0] <= kTopLevel, "a histogram is damaged");
  std::ranges::copy(stored.subspan(2, kBinsPerSign), counts_[0].begin());
  std::ranges::copy(stored.last(kBinsPerSign), counts_[1].begin());
}

void Histogram::store(std::span<int64_t, kStoredSize> stored) const {
  stored[0] = top_;
  stored[1] = zeros_;
  std::ranges::copy(counts_[1], std::ranges::copy(counts_[0], stored.begin() + 2).out);
}

void Histogram::raise_top(int level) {
  if (level <= top_) return;
  const int shift = std::min(level - top_, kBinsPerSign);
  for (auto& counts : counts_) {
    zeros_ = std::accumulate(counts.end() - shift, counts.end(), zeros_);
    std::shift_right(counts.begin(), counts.end(), shift);
    std::fill_n(counts.begin(), shift, 0);
  }
  top_ = level;
}

void Histogram::add(std::span<const float> values, int64_t count) {
  if (values.empty()) return;
  const auto [min, max] = kernels::extremes(values);
  raise_top(std::bit_cast<int32_t>(std::max(std::abs(min), std::abs(max))) >> kDroppedBits);
  const int top = top_, lowest = std::max(1, top + 1 - kBinsPerSign);
  int64_t *const negative = counts_[0].data(), *const positive = counts_[1].data();
  int64_t zeros = 0;
  // Without branches: zeros and signs come in no order.
  for (const float *value = values.data(), *const end = value + values.size(); value != end; ++value) {
    const auto bits = __builtin_bit_cast(int32_t, *value);
    const int level = (bits & INT32_MAX) >> kDroppedBits;
    const int64_t counted = count * (level >= lowest);
    (bits < 0 ? negative : positive)[(top - level) & (kBinsPerSign - 1)] += counted;
    zeros += count - counted;
  }
  zeros_ += zeros;
}

void Histogram::merge(const Histogram& other) {
  raise_top(other.top_);
  zeros_ += other.zeros_;
  for (const int sign : {0, 1}) {
    for (int from = 0, to = top_ - other.top_; from < kBinsPerSign; ++from, ++to) {
      (to < kBinsPerSign ? counts_[sign][to] : zeros_) += other.counts_[sign][from];
    }
  }
}

std::vector<Histogram::Bin> Histogram::bins() const {
  std::vector<Bin> bins;
  const auto append = [&](float low, float high, int64_t count) {
    if (count > 0) bins.push_back({low, high, static_cast<double>(count)});
  };
  for (int k = 0; k < kBinsPerSign; ++k)
    append(-least_of_level(top_ - k + 1), -least_of_level(top_ - k), counts_[0][k]);
  append(0, 0, zeros_);
  for (int k = kBinsPerSign; k-- > 0;)
    append(least_of_level(top_ - k), least_of_level(top_ - k + 1), counts_[1][k]);
  return bins;
}

}  // namespace circlet
