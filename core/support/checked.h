#pragma once

#include <cstdint>
#include <utility>

#include "support/error.h"

namespace circlet {

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} × {} is too large", a, b);
  return product;
}

// For sizes computed in 64 bits, which a shape holds in 32.
inline int checked_int(int64_t value) {
  require(std::in_range<int>(value), "{} does not fit in 32 bits", value);
  return static_cast<int>(value);
}

// ⌈a / b⌉ for a ≥ 0 and b > 0.
template <class T>
constexpr T divide_up(T a, std::type_identity_t<T> b) {
  return a / b + (a % b != 0);
}

template <class T>
constexpr T round_up(T a, std::type_identity_t<T> multiple) {
  return divide_up(a, multiple) * multiple;
}

}  // namespace circlet
