#pragma once

#include <optional>

#include "ops/layer_geometry.h"

namespace circlet {

// The work of neighbouring operators that a layer's kernel takes on.
struct Fusion {
  const Slot* addend = nullptr;  // Added before the clamp; float, and of the result's shape.
  kernels::Clamp clamp;
  std::optional<LayerGeometry> geometry;  // Replaces the layer's own, to take in a padding of its input.
};

// Prepares a call for which `is_layer` holds, leaving out its own fused activation. It runs on floats if
// its input and result are float32, whatever the weights, and else on integers. Empty if it can do neither.
Run prepare_layer(const Call& call, const Fusion& fusion);

}  // namespace circlet
