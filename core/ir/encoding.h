#pragma once

#include <span>

#include "ir/type.h"

// Between dense stored elements and numbers. `bytes` has room for as many elements as the span.
namespace circlet {

void decode_integers(Element element, const uint8_t* bytes, std::span<int64_t> integers);
void encode_integers(Element element, std::span<const int64_t> integers, uint8_t* bytes);

void decode_reals(const Type& type, const uint8_t* bytes, std::span<float> reals);
// code = clamp(round(real / scale) + zero_point), halves away from zero. NaN gives the zero point.
void encode_reals(const Type& type, std::span<const float> reals, uint8_t* bytes);

}  // namespace circlet
