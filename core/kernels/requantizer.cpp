#include "kernels/requantizer.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

using Doubles = Vector<double>;
using Integers = Vector<int32_t>;

// After this is added, the low half of a double is the nearest integer.
constexpr double kDoubleRounding = 0x1.8p52;

HWY_INLINE Integers low_halves(Doubles first, Doubles second) {
  return hn::ConcatEven(kTag<int32_t>, hn::BitCast(kTag<int32_t>, second), hn::BitCast(kTag<int32_t>, first));
}

template <class Total>
HWY_INLINE Doubles load_doubles(const Total* sums) {
  if constexpr (std::is_integral_v<Total>) {
    return hn::PromoteTo(kTag<double>, hn::LoadU(hn::Full64<int32_t>(), sums));
  } else {
    return load(sums);
  }
}

// Stores the codes of eight channels from `first`, for each pixel. `codes_of(sums, half)` gives four.
template <class Code, class Total>
HWY_INLINE void store_block(const Pixels<const Total>& sums, const Requantizer::Target& target, int first,
                            Vector<int16_t> min, Vector<int16_t> max, const auto& codes_of) {
  const auto store_pixels = [&](int lanes) __attribute__((always_inline)) {
    const ptrdiff_t from_step = sums.x_step, to_step = target.codes.x_step;
    for (int y = 0; y < sums.height; ++y) {
      const Total* from = sums.at(y, 0) + first;
      const Total* const end = from + sums.width * from_step;
      std::byte* to = target.codes.at(y, 0) + first * sizeof(Code);
      CIRCLET_ROLLED for (; from != end; from = advanced(from, from_step), to = advanced(to, to_step)) {
        const auto words = hn::OrderedDemote2To(kTag<int16_t>, codes_of(from, 0), codes_of(from + 4, 1));
        store_narrowed(clamped(words, min, max), reinterpret_cast<Code*>(to), lanes);
      }
    }
  };
  const int lanes = target.count - first;
  lanes >= Requantizer::kChannelBlock ? store_pixels(Requantizer::kChannelBlock) : store_pixels(lanes);
}

}  // namespace

Requantizer::Requantizer(const LayerEncoding& encoding, double reach)
    : output_(encoding.output),
      rounds_twice_(encoding.input.bytes() == 1 && output_.bytes() == 1 && reach < 0x1p23 &&
                    std::ranges::all_of(
                        encoding.multipliers, [](double m) { return std::abs(m) < 1; })),
      factors_(encoding.multipliers) {
  factors_.resize(factors_.size() + kChannelBlock);
  powers_.resize(factors_.size(), 1);
  for (size_t c = 0; c < factors_.size() && rounds_twice_; ++c) {
    int exponent = 0;
    factors_[c] = std::round(std::frexp(factors_[c], &exponent) * 0x1p31) * 0x1p-31;
    // The last bit pushes halves away from zero.
    powers_[c] = exponent < -100 ? 0 : std::ldexp(1 + 0x1p-23F, exponent);
  }
}

void Requantizer::apply(const Pixels<const int32_t>& sums, const Target& target) const {
  if (!rounds_twice_) return round_once(sums, target);
  const auto min = splat<int16_t>(output_.code(target.clamp.min));
  const auto max = splat<int16_t>(output_.code(target.clamp.max));
  const Integers offset = splat(output_.zero_point - kRoundingBits);
  const Floats rounding = splat(kRounding);
  const Doubles double_rounding = splat(kDoubleRounding);
  with_code_type(output_.type, [&]<class Code>(Code) {
    for (int c = 0; c < target.count && sizeof(Code) == 1; c += kChannelBlock) {
      const double* const factors = &factors_[target.first + c];
      const Doubles factor[] = {load(factors), load(factors + 2), load(factors + 4), load(factors + 6)};
      const Floats power[] = {load(&powers_[target.first + c]), load(&powers_[target.first + c + 4])};
      store_block<Code>(sums, target, c, min, max, [&](const int32_t* from, int half) {
        const Integers products =
            low_halves(multiply_add(load_doubles(from), factor[2 * half], double_rounding),
                       multiply_add(load_doubles(from + 2), factor[2 * half + 1], double_rounding));
        const Floats steps = multiply_add(hn::ConvertTo(kTag<float>, products), power[half], rounding);
        return hn::BitCast(kTag<int32_t>, steps) + offset;
      });
    }
  });
}

void Requantizer::apply(const Pixels<const double>& sums, const Target& target) const {
  round_once(sums, target);
}

template <class Total>
void Requantizer::round_once(const Pixels<const Total>& sums, const Target& target) const {
  const auto min = splat<int16_t>(output_.code(target.clamp.min));
  const auto max = splat<int16_t>(output_.code(target.clamp.max));
  const Integers zero_point = splat(output_.zero_point);
  with_code_type(output_.type, [&]<class Code>(Code) {
    for (int c = 0; c < target.count; c += kChannelBlock) {
      Doubles multiplier[4];
      CIRCLET_UNROLLED for (int v = 0; v < 4; ++v) {
        const int at = target.first + c + 2 * v;
        const Doubles power = hn::PromoteTo(kTag<double>, hn::LoadU(hn::Full64<float>(), &powers_[at]));
        // The last bits push halves away from zero.
        multiplier[v] = load(&factors_[at]) * power * splat(1 + 0x1p-50);
      }
      const auto rounded = [&](const Total* from, int v) {
        const Doubles steps = clamped(load_doubles(from) * multiplier[v], splat(-0x1p30), splat(0x1p30));
        return steps + splat(kDoubleRounding);
      };
      store_block<Code>(sums, target, c, min, max, [&](const Total* from, int half) {
        return low_halves(rounded(from, 2 * half), rounded(from + 2, 2 * half + 1)) + zero_point;
      });
    }
  });
}

}  // namespace circlet::kernels
