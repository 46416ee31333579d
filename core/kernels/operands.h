// The four kinds of arithmetic that layers run on, each named by the type of its operands:
//   float
//   uint8_t  8-bit codes times 8-bit weights, four to a lane, where the processor has that instruction
//   int16_t  codes less their zero points, two to a lane
//   double   for what would overflow 32 bits; it holds integer sums exactly
#pragma once

#include <cmath>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/codes.h"

namespace circlet::kernels {

template <class Operand>
using Sum = std::conditional_t<std::is_integral_v<Operand>, int32_t, Operand>;

// A step is the operands that one lane multiplies at once.
template <class Operand>
constexpr int kStep = sizeof(Sum<Operand>) / sizeof(Operand);

// What an integer layer needs besides its weights. Both lists have one entry an output channel.
struct LayerEncoding {
  Encoding input;
  Encoding output;
  std::vector<double> multipliers;  // input scale · weight scale / output scale
  std::vector<int64_t> bias;
};

// The fastest arithmetic that computes an integer layer exactly.
struct IntegerArithmetic {
  enum class Operand : uint8_t { kUint8, kInt16, kDouble };

  // `weights` has one row an output channel.
  IntegerArithmetic(const Matrix& weights, const LayerEncoding& encoding);

  Operand operand = Operand::kDouble;
  int zero = 0;                // The operand that stands for 0.
  std::vector<double> starts;  // Of each channel's sum: its bias, less what the operands' zero adds.
  double reach = INFINITY;     // No sum times its multiplier is larger.
};

void to_operands(const void* codes, size_t size, const Encoding& encoding, uint8_t* operands);
void to_operands(const void* codes, size_t size, const Encoding& encoding, int16_t* operands);
void to_operands(const void* codes, size_t size, const Encoding& encoding, double* operands);

}  // namespace circlet::kernels
