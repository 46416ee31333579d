#include "kernels/operands.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// How the product of bytes reads its inputs. Relaxed SIMD leaves that to the processor once their top bit
// is set: x86 with VNNI takes them as unsigned and Arm as signed, while older ones saturate and are no use.
std::optional<CodeType> probe_byte_product() {
  if (!kHasByteProduct) return std::nullopt;
  const auto product = [](uint8_t value) {
    const volatile uint8_t input = value;  // No compiler may work it out.
    return hn::GetLane(multiply_add(splat<uint8_t>(input), splat<uint8_t>(-128), splat(0)));
  };
  if (product(0xff) == 4 * 255 * -128) return CodeType::kUint8;
  if (product(0x80) == 4 * -128 * -128) return CodeType::kInt8;
  return std::nullopt;
}

const std::optional<CodeType> kByteInputs = probe_byte_product();

struct WeightTotals {
  double sum = 0;
  double magnitude = 0;
  float min = 0;
  float max = 0;
};

WeightTotals totals_of(const Matrix& weights, int row) {
  WeightTotals totals;
  // Stretches short enough for floats to add 16-bit weights exactly.
  constexpr int kStretch = 256;
  for (int first = 0; first < weights.columns; first += kStretch) {
    Floats sum = splat(0.F), magnitude = sum, min = sum, max = sum;
    for_each_vector(std::min(kStretch, weights.columns - first), [&](size_t i, int lanes) {
      const Floats x = load_strided(&weights(row, first + i), weights.column_step, lanes);
      sum += x, magnitude += hn::Abs(x), min = lesser(x, min), max = greater(x, max);
    });
    totals.sum += hn::ReduceSum(kTag<float>, sum);
    totals.magnitude += hn::ReduceSum(kTag<float>, magnitude);
    totals.min = std::min(totals.min, hn::ReduceMin(kTag<float>, min));
    totals.max = std::max(totals.max, hn::ReduceMax(kTag<float>, max));
  }
  return totals;
}

}  // namespace

IntegerArithmetic::IntegerArithmetic(const Matrix& weights, const LayerEncoding& encoding)
    : starts(encoding.bias.begin(), encoding.bias.end()) {
  const Encoding& input = encoding.input;
  const bool has_bytes = input.bytes() == 1;
  if (!has_bytes && input.zero_point != 0) return;
  bool weights_are_bytes = true;
  double largest_result = 0;
  std::vector<double> sums;
  for (int o = 0; o < weights.rows; ++o) {
    const auto [sum, magnitude, min, max] = totals_of(weights, o);
    const double largest_sum = (has_bytes ? 0x1p9 : 0x1p15) * magnitude + std::abs(starts[o]);
    if (largest_sum >= 0x1p31 || min < INT16_MIN || max > INT16_MAX) return;
    weights_are_bytes &= min >= INT8_MIN && max <= INT8_MAX;
    sums.push_back(sum);
    largest_result = std::max(largest_result, largest_sum * std::abs(encoding.multipliers[o]));
  }
  reach = largest_result;
  operand = has_bytes && weights_are_bytes && kByteInputs ? Operand::kUint8 : Operand::kInt16;
  if (operand == Operand::kInt16) return;
  zero = input.zero_point + (input.type == kByteInputs ? 0 : input.type == CodeType::kInt8 ? 128 : -128);
  for (int o = 0; o < weights.rows; ++o) starts[o] -= zero * sums[o];
}

void to_operands(const void* codes, size_t size, const Encoding& encoding, uint8_t* operands) {
  const Vector<uint8_t> flip = splat<uint8_t>(encoding.type == kByteInputs ? 0 : 128);
  for_each_vector<uint8_t>(size, [=](size_t i, int lanes) {
    store(load(static_cast<const uint8_t*>(codes) + i, lanes) ^ flip, operands + i, lanes);
  });
}

void to_operands(const void* codes, size_t size, const Encoding& encoding, int16_t* operands) {
  with_code_type(encoding.type, [&]<class Code>(Code) {
    const Vector<int16_t> zero = splat<int16_t>(encoding.zero_point);
    for_each_vector<int16_t>(size, [=](size_t i, int lanes) {
      store(load_widened<int16_t>(static_cast<const Code*>(codes) + i, lanes) - zero, operands + i, lanes);
    });
  });
}

void to_operands(const void* codes, size_t size, const Encoding& encoding, double* operands) {
  with_code_type(encoding.type, [&]<class Code>(Code) {
    const int zero_point = encoding.zero_point;
    for (size_t i = 0; i < size; ++i) operands[i] = static_cast<const Code*>(codes)[i] - zero_point;
  });
}

}  // namespace circlet::kernels
