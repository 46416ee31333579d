// Turns the integer sums of a layer into codes: round(sum·multiplier) + zero point, clamped.
#pragma once

#include "kernels/operands.h"

namespace circlet::kernels {

class Requantizer {
 public:
  // Rows of sums must be readable to a multiple of this many channels.
  static constexpr int kChannelBlock = 8;

  // No sum times its multiplier is larger than `reach`.
  Requantizer(const LayerEncoding& encoding, double reach);

  // Channels [first, first + count) of the layer; `codes` is measured in bytes.
  struct Target {
    Pixels<std::byte> codes;
    int first;
    int count;
    Clamp clamp;
  };
  // To 8-bit codes, with multipliers below 1, this rounds twice, as TensorFlow Lite and ONE do, and so gives
  // the codes that a device gives.
  void apply(const Pixels<const int32_t>& sums, const Target& target) const;
  void apply(const Pixels<const double>& sums, const Target& target) const;

 private:
  template <class Total>
  void round_once(const Pixels<const Total>& sums, const Target& target) const;

  Encoding output_;
  bool rounds_twice_;
  // When rounding twice, a multiplier is factor·power, with the factor in [½, 1) and cut to 31 bits.
  std::vector<double> factors_;
  std::vector<float> powers_;
};

}  // namespace circlet::kernels
