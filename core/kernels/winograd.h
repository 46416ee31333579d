#pragma once

#include "kernels/layer.h"

namespace circlet::kernels {

// Whether Winograd's method applies to this float convolution, and is faster than the direct one.
bool suits_winograd(const Filter& filter, const Window& window);

std::unique_ptr<Layer> make_winograd_convolution(const Filter& filter, std::span<const float> bias);

}  // namespace circlet::kernels
