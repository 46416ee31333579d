// Conversions between real numbers and integer codes: real = scale·(code − zero point).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/layout.h"

namespace circlet::kernels {

enum class CodeType : uint8_t { kUint8, kInt8, kInt16 };

struct Encoding {
  CodeType type = CodeType::kInt8;
  float scale = 1;
  int zero_point = 0;  // One of the type's codes.

  int bytes() const { return type == CodeType::kInt16 ? 2 : 1; }
  // The nearest code, as `quantize` finds it.
  int code(float real) const;
};

// Calls `visit` with a zero of the codes' C++ type.
decltype(auto) with_code_type(CodeType type, const auto& visit) {
  if (type == CodeType::kUint8) return visit(uint8_t{});
  if (type == CodeType::kInt8) return visit(int8_t{});
  return visit(int16_t{});
}

// Rounds halves away from zero and saturates. NaN becomes the zero point.
void quantize(const float* reals, size_t size, const Encoding& encoding, void* codes);

void dequantize(const void* codes, size_t size, const Encoding& encoding, float* reals);

// The same by channel: the encodings, which are of one type, take turns for `run` elements each.
void quantize(const float* reals, size_t size, std::span<const Encoding> encodings, size_t run, void* codes);
void dequantize(const void* codes, size_t size, std::span<const Encoding> encodings, size_t run,
                float* reals);

struct Codes {
  MatrixView<const uint8_t> matrix;  // With contiguous rows.
  Encoding encoding;
};

// These three are for 8-bit codes. The first two round halves away from zero, and no result may lie 2²³ steps
// outside its range. A negative scale subtracts.
void add_codes(const Codes& a, const Codes& b, const Encoding& encoding, Clamp limits, uint8_t* sums);
void multiply_codes(const Codes& a, const Codes& b, const Encoding& encoding, Clamp limits,
                    uint8_t* products);
void look_up(const uint8_t* codes, size_t size, const std::array<uint8_t, 256>& table, uint8_t* results);

}  // namespace circlet::kernels
