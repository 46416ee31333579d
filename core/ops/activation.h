// Fused activations.
#pragma once

#include <optional>

#include "ir/call.h"
#include "kernels/layout.h"

namespace circlet {

// The limits that an activation sets; empty for one that is no clamp, as tanh is not.
std::optional<kernels::Clamp> clamp_of(Activation activation);
// The same for an operator: empty unless it is one of the ReLUs.
std::optional<kernels::Clamp> clamp_of(Code code);

// Follows `run` with the node's fused activation, on its float result.
Run with_activation(const Call& call, Run run);
// The same, for a kernel that can clamp as it goes.
Run with_activation(const Call& call, const std::function<Run(kernels::Clamp)>& prepare);

}  // namespace circlet
