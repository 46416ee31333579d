#include "passes/seeded_inputs.h"

#include <algorithm>
#include <cmath>

namespace circlet {

Tensor seeded_tensor(Type type, const InputStyle& style, bool is_radicand, Random& random) {
  if (is_float(type.element)) {
    std::vector<float> reals(type.shape.count());
    for (float& real : reals) real = random.real(style.low, style.high);
    return Tensor::from_reals(std::move(type), reals);
  }
  const CodeRange range = type.element == Element::BOOL ? CodeRange{0, 1} : code_range(type.element);
  const bool spans_type =
      type.element == Element::BOOL || (type.is_quantized() && bits_of(type.element) <= 16);
  const int64_t lowest_code =
      is_radicand ? std::clamp(type.quantization.zero_point_at(0), range.min, range.max) : range.min;
  const int low =
      static_cast<int>(spans_type ? lowest_code : std::max<int64_t>(range.min, std::floor(style.low)));
  const int high = static_cast<int>(spans_type ? range.max : style.high - 1);
  std::vector<int64_t> integers(type.shape.count());
  for (int64_t& integer : integers) integer = random.integer(low, high);
  return Tensor::from_integers(std::move(type), integers);
}

float finite_peak(const std::vector<float>& reals) {
  float peak = 0;
  for (const float real : reals) peak = std::isfinite(real) ? std::max(peak, std::abs(real)) : peak;
  return peak;
}

}  // namespace circlet
