#pragma once

#include <cstdint>
#include <iterator>

namespace circlet {

// SplitMix64. The standard distributions differ between libraries; this is the same everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // In [low, high].
  int integer(int low, int high) { return static_cast<int>(low + bits() % (int64_t{high} - low + 1)); }
  // In [low, high).
  float real(float low, float high) {
    return low + (high - low) * static_cast<float>(bits() >> 40) * 0x1p-24F;
  }
  bool chance(float probability) { return real(0, 1) < probability; }
  auto pick(const auto& items) { return std::data(items)[bits() % std::size(items)]; }

 private:
  uint64_t state_;
};

}  // namespace circlet
