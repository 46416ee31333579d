#include "kernels/codes.h"

#include <cmath>
#include <limits>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// Adding this and truncating rounds halves up. Adding ½ itself would round up the float below ½ too.
constexpr float kBelowHalf = 0x1.fffffep-2F;

}  // namespace

int Encoding::code(float real) const {
  return with_code_type(type, [&]<class Code>(Code) -> int {
    using Limits = std::numeric_limits<Code>;
    const float steps = std::isnan(real) ? 0 : real / scale;
    const float inside = std::clamp<float>(steps, Limits::min() - zero_point, Limits::max() - zero_point);
    return static_cast<int>(inside + std::copysign(kBelowHalf, inside)) + zero_point;
  });
}

void quantize(const float* reals, size_t size, const Encoding& encoding, void* codes) {
  const Floats scale = splat(encoding.scale);
  const Vector<int32_t> zero_point = splat(encoding.zero_point);
  const auto codes_of = [=](Floats real) {
    const Floats exact = real / scale;
    const Floats steps = hn::IfThenElseZero(exact == exact, exact);
    const Floats magnitude = lesser(hn::Abs(steps), splat(0x1p20F)) + splat(kBelowHalf);
    return truncated(hn::CopySignToAbs(magnitude, steps)) + zero_point;
  };
  with_code_type(encoding.type, [&]<class Code>(Code) {
    for_each_vector<int16_t>(size, [=](size_t i, int lanes) {
      const Floats upper = lanes > 4 ? load(reals + i + 4, lanes - 4) : splat(0.F);
      const auto words =
          hn::OrderedDemote2To(kTag<int16_t>, codes_of(load(reals + i, lanes)), codes_of(upper));
      store_narrowed(words, static_cast<Code*>(codes) + i, lanes);
    });
  });
}

void dequantize(const void* codes, size_t size, const Encoding& encoding, float* reals) {
  const Floats scale = splat(encoding.scale);
  const Vector<int32_t> zero_point = splat(encoding.zero_point);
  with_code_type(encoding.type, [&]<class Code>(Code) {
    for_each_vector(size, [=](size_t i, int lanes) {
      const auto steps = load_widened<int32_t>(static_cast<const Code*>(codes) + i, lanes) - zero_point;
      store(hn::ConvertTo(kTag<float>, steps) * scale, reals + i, lanes);
    });
  });
}

}  // namespace circlet::kernels
