#pragma once

#include <limits>

#include "ir/call.h"
#include "kernels/folding.h"

namespace circlet {

// What folding no elements gives, in the type that the model declares for the result.
template <class T>
T neutral(kernels::Fold kind, const Call& call) {
  using enum kernels::Fold;
  if (kind == kSum || kind == kProduct) return kind == kSum ? 0 : 1;
  if constexpr (std::is_integral_v<T>) {
    const CodeRange range = code_range(call.node->result().type.element);
    return kind == kMax ? range.min : range.max;
  }
  return kind == kMax ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
}

}  // namespace circlet
