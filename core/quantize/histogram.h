#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace circlet {

// Counts reals in bins of about 2% of their magnitude. The edges are fixed, so no range need be known
// beforehand, and histograms merge exactly, in any order. What is over 2¹⁶ times smaller than the greatest
// magnitude counts as zero.
class Histogram {
 public:
  struct Bin {
    float low;
    float high;
    double count;
  };

  static constexpr int kBinsPerOctave = 32;
  static constexpr int kBinsPerSign = 16 * kBinsPerOctave;
  // The stored form: the top level, the count of zeros, then the negative and the positive bins.
  static constexpr int kStoredSize = 2 + 2 * kBinsPerSign;

  Histogram() = default;
  explicit Histogram(std::span<const int64_t, kStoredSize> stored);
  void store(std::span<int64_t, kStoredSize> stored) const;

  // Counts each of the values `count` times. They must be finite.
  void add(std::span<const float> values, int64_t count);
  void merge(const Histogram& other);
  // Those that are not empty, ascending. Zeros have a bin of no width.
  std::vector<Bin> bins() const;

 private:
  void raise_top(int level);

  // A level is the leading bits of a magnitude. counts_[sign][k] is for the level top_ − k.
  int top_ = 0;
  int64_t zeros_ = 0;
  std::array<std::array<int64_t, kBinsPerSign>, 2> counts_{};
};

}  // namespace circlet
