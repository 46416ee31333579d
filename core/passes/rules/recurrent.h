#pragma once

#include "ir/builder.h"

namespace circlet {

// What a GRU computes from these float operands, with one step after another.
Value* unrolled_gru(Builder& build, const Node& gru, const std::vector<Value*>& operands);

}  // namespace circlet
