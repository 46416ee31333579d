#pragma once

#include <unordered_map>

#include "interpreter/step.h"

namespace circlet {

// How many steps, observers and outputs read each slot.
using ReaderCounts = std::unordered_map<const Slot*, int>;

// Lets the kernels of layers take on their neighbours: a padding with zeros before, and a residual sum and a
// ReLU after. `steps` are static, in order, and wanted by no observer. Each that hands on its work becomes
// `is_absorbed`, and the merged step stands where the last of its parts stood.
void fuse_steps(std::span<Step* const> steps, const ReaderCounts& readers);

}  // namespace circlet
