// Between slots of any stored type and float32, by the vector kernels where they apply.
#pragma once

#include <optional>

#include "ir/call.h"
#include "kernels/codes.h"

namespace circlet {

// Empty unless the type is uint8, int8 or int16, with one sound scale and zero point.
std::optional<kernels::Encoding> encoding_of(const Type& type);

void read_reals(const Type& type, const uint8_t* bytes, std::span<float> reals);
void write_reals(const Type& type, std::span<const float> reals, uint8_t* bytes);

inline void read_reals(const Slot& slot, std::span<float> reals) { read_reals(slot.type, slot.data, reals); }
inline void write_reals(std::span<const float> reals, const Slot& slot) {
  write_reals(slot.type, reals, slot.data);
}

}  // namespace circlet
