#include "kernels/codes.h"

#include <limits>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// Calls use(code − zero point as lanes of Wide, index, lanes) for each vector.
template <class Wide, class Code>
HWY_INLINE void for_each_centered(const Code* codes, size_t size, int zero_point, const auto& use) {
  const hn::Rebind<Code, hn::Full128<Wide>> narrow;
  const Vector<Wide> zero = splat<Wide>(zero_point);
  for_each_vector<Wide>(size, [&](size_t i, int lanes) {
    const auto loaded =
        lanes == kLanes<Wide> ? hn::LoadU(narrow, codes + i) : hn::LoadN(narrow, codes + i, lanes);
    use(hn::PromoteTo(kTag<Wide>, loaded) - zero, i, lanes);
  });
}

}  // namespace

int Encoding::code(float real) const {
  return with_code_type(type, [&](auto code) -> int {
    quantize(&real, 1, *this, &code);
    return code;
  });
}

void quantize(const float* reals, size_t size, const Encoding& encoding, void* codes) {
  with_code_type(encoding.type, [&]<class Code>(Code) {
    const hn::Rebind<Code, hn::Full128<float>> narrow;
    const Floats scale = splat(encoding.scale);
    const Floats lowest = splat<float>(std::numeric_limits<Code>::min() - encoding.zero_point);
    const Floats highest = splat<float>(std::numeric_limits<Code>::max() - encoding.zero_point);
    const Vector<int32_t> offset = splat(encoding.zero_point - kRoundingBits);
    Code* const to = static_cast<Code*>(codes);
    for_each_vector(size, [=](size_t i, int lanes) {
      const Floats exact = load(reals + i, lanes) / scale;
      const Floats steps = clamped(hn::IfThenElseZero(exact == exact, exact), lowest, highest);
      const Floats rounded = hn::Trunc(steps + hn::CopySign(splat(0x1.fffffep-2F), steps));
      const auto code = hn::DemoteTo(narrow, hn::BitCast(kTag<int32_t>, rounded + splat(kRounding)) + offset);
      lanes == kLanes<float> ? hn::StoreU(code, narrow, to + i) : hn::StoreN(code, narrow, to + i, lanes);
    });
  });
}

void dequantize(const void* codes, size_t size, const Encoding& encoding, float* reals) {
  with_code_type(encoding.type, [&]<class Code>(Code) {
    const Floats scale = splat(encoding.scale);
    for_each_centered<int32_t>(static_cast<const Code*>(codes), size, encoding.zero_point,
                               [=](Vector<int32_t> steps, size_t i, int lanes) {
                                 store(hn::ConvertTo(kTag<float>, steps) * scale, reals + i, lanes);
                               });
  });
}

void center(const void* codes, size_t size, const Encoding& encoding, int16_t* operands) {
  const auto keep = [=](Vector<int16_t> steps, size_t i, int lanes) { store(steps, operands + i, lanes); };
  if (encoding.type == CodeType::kUint8) {
    for_each_centered<int16_t>(static_cast<const uint8_t*>(codes), size, encoding.zero_point, keep);
  } else {
    for_each_centered<int16_t>(static_cast<const int8_t*>(codes), size, encoding.zero_point, keep);
  }
}

void center(const void* codes, size_t size, const Encoding& encoding, float* operands) {
  dequantize(codes, size, {encoding.type, 1, encoding.zero_point}, operands);
}

void center(const void* codes, size_t size, const Encoding& encoding, double* operands) {
  with_code_type(encoding.type, [&]<class Code>(Code) {
    const int zero_point = encoding.zero_point;
    for (size_t i = 0; i < size; ++i) operands[i] = static_cast<const Code*>(codes)[i] - zero_point;
  });
}

}  // namespace circlet::kernels
