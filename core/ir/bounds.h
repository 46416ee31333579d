#pragma once

#include "ir/graph.h"

namespace circlet {

// What one element of an integer tensor can be, in any run.
struct Bound {
  int64_t min;
  int64_t max;
  // Set if the element is known to be the size of this tensor along `axis`.
  const Value* size_of = nullptr;
  int axis = 0;

  bool is_exact() const { return min == max; }
};

// One bound an element. Empty unless the value is a small tensor of plain integers or bools, as sizes are.
// It looks only a limited way back, so it takes constant time.
std::vector<Bound> bounds_of(const Value& value);

}  // namespace circlet
