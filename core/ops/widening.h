// Kernels that are written for int64 alone serve every integer type, and strings too: equal strings get
// equal numbers, and the empty one gets 0.
#pragma once

#include "ir/operator.h"

namespace circlet {

// The kernel sees all integers and strings as int64, except in parameters. Results are narrowed again.
Operator::Kernel widening(Operator::Kernel kernel);

// For a kernel that moves bytes: it sees only indices and strings as int64.
Operator::Kernel moving(Operator::Kernel kernel);

// Widens bools too, and chooses a kernel by whether the first data operand holds floats.
Operator::Kernel numeric(Operator::Kernel for_floats, Operator::Kernel for_integers);

// a + b and a·b. Integers wrap around, where C++ would leave the result undefined.
inline float wrapping_add(float a, float b) { return a + b; }
inline float wrapping_multiply(float a, float b) { return a * b; }
inline int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
}
inline int64_t wrapping_multiply(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * b);
}

// The bytes of a bool slot. A file may hold any number for true, which C++'s bool may not.
inline const uint8_t* flags_of(const Slot& slot) {
  return reinterpret_cast<uint8_t*>(slot.values<bool>().data());
}

}  // namespace circlet
