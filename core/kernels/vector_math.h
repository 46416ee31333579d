// Transcendental functions of four floats, good to a few units in the last place. For kernels/*.cpp only.
#pragma once

#include <limits>

#include "kernels/simd.h"

namespace circlet::kernels {

// c₀ + c₁·x + c₂·x² + …
HWY_INLINE Floats polynomial(Floats x, float constant, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return multiply_add(polynomial(x, rest...), x, splat(constant));
  }
}

// eˣ = 2ⁿ·(1 + fraction), with n = round(x / ln 2).
struct SplitExponential {
  Floats half_power;  // 2ⁿ⁻¹, since n may be 128.
  Floats fraction;
};

constexpr float kLeastExponent = -86.5F;
constexpr float kGreatestExponent = 89.0F;

// For x between the two limits above.
HWY_INLINE SplitExponential split_exponential(Floats x) {
  const Floats offset = splat(kRounding + 126);
  const Floats biased = multiply_add(x, splat(1.44269504F), offset);
  const Floats n = biased - offset;
  // ln 2 in two parts, so that the first product is exact.
  const Floats r = multiply_add(n, splat(2.12194440e-4F), multiply_add(n, splat(-0.693359375F), x));
  const Floats series = polynomial(r, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720);
  return {hn::BitCast(kTag<float>, hn::ShiftLeft<23>(hn::BitCast(kTag<int32_t>, biased))),
          multiply_add(r * r, series, r)};
}

// Results below about 3·10⁻³⁸ are zero: arithmetic on denormal numbers is slow.
HWY_INLINE Floats exp(Floats x) {
  const Floats least = splat(kLeastExponent);
  const auto [half_power, fraction] = split_exponential(clamped(x, least, splat(kGreatestExponent)));
  const Floats half = multiply_add(half_power, fraction, half_power);
  return hn::IfThenZeroElse(x < least, half + half);
}

// eˣ − 1 for x ≤ 0, precise near zero.
HWY_INLINE Floats expm1_of_negative(Floats x) {
  const auto [half_power, fraction] = split_exponential(hn::Max(splat(-20.F), x));
  const Floats power = half_power + half_power;
  return multiply_add(power, fraction, power - splat(1.F));
}

HWY_INLINE Floats logistic(Floats x) { return splat(1.F) / (splat(1.F) + exp(hn::Neg(x))); }

HWY_INLINE Floats tanh(Floats x) {
  const Floats m = expm1_of_negative(splat(-2.F) * hn::Abs(x));
  return hn::CopySign(m / (m + splat(2.F)), x);
}

// 1 − erf(|x|), within 1.5·10⁻⁷ (Abramowitz and Stegun, 7.1.26).
HWY_INLINE Floats erfc_of_magnitude(Floats x) {
  const Floats t = splat(1.F) / multiply_add(hn::Abs(x), splat(0.3275911F), splat(1.F));
  return t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F) *
         exp(hn::Neg(x * x));
}

HWY_INLINE Floats erf(Floats x) {
  const Floats series =
      x * splat(1.12837917F) * polynomial(x * x, 1.F, -1.F / 3, 1.F / 10, -1.F / 42, 1.F / 216, -1.F / 1320);
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), series, hn::CopySign(splat(1.F) - erfc_of_magnitude(x), x));
}

}  // namespace circlet::kernels
