#pragma once

#include "ir/module.h"

namespace circlet {

// Elements of an output that one tensor supplies.
struct Part {
  const Value* source;
  std::vector<int> elements;  // Ascending, with each dynamic size taken as 1.
};

// The float tensors that are concatenated into `output`, however they are reshaped, transposed and nested on
// the way. None if there are fewer than two.
std::vector<Part> parts_of(const Module& module, const Value& output);

}  // namespace circlet
