// Turns the integer sums of a layer into codes: round((sum + bias)·multiplier) + zero point, clamped.
#pragma once

#include <vector>

#include "kernels/codes.h"

namespace circlet::kernels {

// What an integer layer needs besides its weights. Both lists have one entry an output channel.
struct LayerEncoding {
  Encoding input;
  Encoding output;
  std::vector<double> multipliers;  // input scale · weight scale / output scale
  std::vector<int64_t> bias;
};

class Requantizer {
 public:
  // Rows of sums must be readable to a multiple of this many channels.
  static constexpr int kChannelBlock = 8;

  // 32-bit sums arrive too large by `excess`.
  explicit Requantizer(LayerEncoding encoding, int32_t excess = 0);

  const LayerEncoding& encoding() const { return encoding_; }

  // Channels [first, first + count) of the layer; `codes` is measured in bytes.
  struct Target {
    Pixels<std::byte> codes;
    int first;
    int count;
    Clamp clamp;
  };
  // For 8-bit codes and multipliers below 1. Rounds twice, as TensorFlow Lite and ONE do, and so gives
  // the codes that a device gives.
  void apply(const Pixels<const int32_t>& sums, const Target& target) const;
  void apply(const Pixels<const double>& sums, const Target& target) const;

 private:
  LayerEncoding encoding_;
  // multiplier = fraction·power, with the fraction in [½, 1) and cut to 31 bits.
  std::vector<double> fractions_;
  std::vector<float> powers_;
  std::vector<int32_t> offsets_;
};

}  // namespace circlet::kernels
