#pragma once

#include "quantize/compare/noise_sources.h"

namespace circlet {

// A step up in precision for a few operators, which removes one source of noise.
struct Raise {
  // Each is more precise than the one before, and as wide as the default where it says nothing.
  enum class Level : uint8_t { kDefault, kEightBitWeights, kInt16, kFloat };

  std::vector<std::string> layers;
  Level level;
  double noise;       // That it removes.
  int64_t bytes = 0;  // That it adds, if it only widens four-bit weights.
};

// All that the runtime and the user's qconf allow, with the most noise removed for the cost first. Within a
// size budget the cost is bytes, and only four-bit weights are raised; otherwise it is the number of
// operators.
std::vector<Raise> list_raises(const Module& model, const QuantizeSettings& settings,
                               std::span<const NoiseSource> sources);

// The settings with these raises in their qconf.
QuantizeSettings with_raises(QuantizeSettings settings, std::span<const Raise> raises);

}  // namespace circlet
