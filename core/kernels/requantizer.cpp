#include "kernels/requantizer.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// The constants of one vector of channels.
class ChannelScale {
 public:
  ChannelScale(const int32_t* offsets, const double* fractions, const float* powers)
      : offset_(load(offsets)), lower_(load(fractions)), upper_(load(fractions + 2)), power_(load(powers)) {}

  // round(round((sum + offset)·fraction)·power) + `rounding`, which holds kRounding.
  HWY_INLINE Floats operator()(Vector<int32_t> sum, Floats rounding) const {
    sum += offset_;
    // After 1.5·2⁵² is added, the low half of a double is the nearest integer.
    const auto round = [](Vector<double> value, Vector<double> fraction) {
      return hn::BitCast(kTag<int32_t>, multiply_add(value, fraction, splat(0x1.8p52)));
    };
    const auto product = hn::ConcatEven(kTag<int32_t>, round(hn::PromoteUpperTo(kTag<double>, sum), upper_),
                                        round(hn::PromoteLowerTo(kTag<double>, sum), lower_));
    return multiply_add(hn::ConvertTo(kTag<float>, product), power_, rounding);
  }

 private:
  Vector<int32_t> offset_;
  Vector<double> lower_, upper_;
  Floats power_;
};

}  // namespace

Requantizer::Requantizer(LayerEncoding encoding, int32_t excess) : encoding_(std::move(encoding)) {
  const size_t channels = encoding_.multipliers.size();
  fractions_.resize(channels + kChannelBlock);
  powers_.resize(channels + kChannelBlock);
  offsets_.resize(channels + kChannelBlock);
  for (size_t c = 0; c < channels; ++c) {
    int exponent = 0;
    fractions_[c] = std::round(std::frexp(encoding_.multipliers[c], &exponent) * 0x1p31) * 0x1p-31;
    // The last bit pushes halves away from zero.
    powers_[c] = exponent < -100 ? 0 : std::ldexp(1 + 0x1p-23F, exponent);
    offsets_[c] = static_cast<int32_t>(static_cast<uint64_t>(encoding_.bias[c]) - excess);
  }
}

void Requantizer::apply(const Pixels<const int32_t>& sums, const Target& target) const {
  // int8 codes are found as uint8, which is 128 more, and then have their top bit flipped.
  const Encoding& output = encoding_.output;
  const int flip = output.type == CodeType::kInt8 ? 128 : 0;
  const auto biased = [&](int code) { return splat(kRounding + static_cast<float>(code + flip)); };
  const Floats rounding = biased(output.zero_point);
  const Floats min = biased(output.code(target.clamp.min)), max = biased(output.code(target.clamp.max));
  const hn::Full64<uint8_t> bytes;
  const auto top_bit = hn::Set(bytes, flip);
  const auto code = [&](Floats value) {
    return hn::BitCast(kTag<int32_t>, hn::Min(hn::Max(value, min), max)) - splat(kRoundingBits);
  };

  for (int c = 0; c < target.count; c += kChannelBlock) {
    const auto scale = [&](int at) { return ChannelScale(&offsets_[at], &fractions_[at], &powers_[at]); };
    const ChannelScale lower = scale(target.first + c), upper = scale(target.first + c + 4);
    const int lanes = target.count - c;
    const ptrdiff_t from_step = sums.x_step, to_step = target.codes.x_step;
    for (int y = 0; y < sums.height; ++y) {
      const int32_t* from = sums.at(y, 0) + c;
      auto* to = reinterpret_cast<uint8_t*>(target.codes.at(y, 0)) + c;
      CIRCLET_ROLLED for (int x = sums.width; x > 0; --x, from += from_step, to += to_step) {
        const auto words = hn::OrderedDemote2To(kTag<int16_t>, code(lower(load(from), rounding)),
                                                code(upper(load(from + 4), rounding)));
        const auto codes = hn::DemoteTo(bytes, words) ^ top_bit;
        lanes >= kChannelBlock ? hn::StoreU(codes, bytes, to) : hn::StoreN(codes, bytes, to, lanes);
      }
    }
  }
}

void Requantizer::apply(const Pixels<const double>& sums, const Target& target) const {
  const Encoding& output = encoding_.output;
  const int zero_point = output.zero_point;
  const double min = output.code(target.clamp.min) - zero_point;
  const double max = output.code(target.clamp.max) - zero_point;
  with_code_type(output.type, [&]<class Code>(Code) {
    for (int c = 0; c < target.count; ++c) {
      const double bias = static_cast<double>(encoding_.bias[target.first + c]);
      const double multiplier = encoding_.multipliers[target.first + c];
      for (int y = 0; y < sums.height; ++y) {
        for (int x = 0; x < sums.width; ++x) {
          const double steps = std::min(max, std::max(min, (sums.at(y, x)[c] + bias) * multiplier));
          reinterpret_cast<Code*>(target.codes.at(y, x))[c] =
              static_cast<int>(steps + std::copysign(0.5, steps)) + zero_point;
        }
      }
    }
  });
}

}  // namespace circlet::kernels
