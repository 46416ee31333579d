#include "kernels/codes.h"

#include <cmath>
#include <limits>

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

// Adding this and truncating rounds halves up. Adding ½ itself would round up the float below ½ too.
constexpr float kBelowHalf = 0x1.fffffep-2F;

void for_each_run(size_t size, std::span<const Encoding> encodings, size_t run, const auto& visit) {
  for (size_t first = 0, turn = 0; first < size;
       first += run, turn = turn + 1 < encodings.size() ? turn + 1 : 0) {
    visit(first, encodings[turn]);
  }
}

// Reads eight 8-bit codes of either sign, less their zero point.
auto steps_reader(const Codes& codes) {
  const int flip = codes.encoding.type == CodeType::kInt8 ? 128 : 0;
  return [top_bit = splat<int16_t>(flip), zero = splat<int16_t>(codes.encoding.zero_point + flip)](
             const uint8_t* from, int lanes) {
    const Vector<int16_t> steps = (load_widened<int16_t>(from, lanes) ^ top_bit) - zero;
    return std::array{hn::ConvertTo(kTag<float>, hn::PromoteLowerTo(kTag<int32_t>, steps)),
                      hn::ConvertTo(kTag<float>, hn::PromoteUpperTo(kTag<int32_t>, steps))};
  };
}

// combine(steps of a, steps of b) gives the result's steps.
void combine_codes(const Codes& a, const Codes& b, const Encoding& encoding, Clamp limits, uint8_t* results,
                   auto combine) {
  const auto left = steps_reader(a), right = steps_reader(b);
  const auto min = splat<int16_t>(encoding.code(limits.min)), max = splat<int16_t>(encoding.code(limits.max));
  const Vector<int32_t> offset = splat(encoding.zero_point - kRoundingBits);
  const Floats rounding = splat(kRounding), outwards = splat(1 + 0x1p-23F);
  const auto low_byte = splat<int16_t>(0xff);
  for (int row = 0; row < a.matrix.rows; ++row, results += a.matrix.columns) {
    const uint8_t *const first = &a.matrix(row, 0), *const second = &b.matrix(row, 0);
    for_each_vector<int16_t>(a.matrix.columns, [=](size_t i, int lanes) __attribute__((always_inline)) {
      const auto x = left(first + i, lanes), y = right(second + i, lanes);
      const auto code = [&](int half) {
        return hn::BitCast(kTag<int32_t>, multiply_add(combine(x[half], y[half]), outwards, rounding)) +
               offset;
      };
      const auto words = hn::OrderedDemote2To(kTag<int16_t>, code(0), code(1));
      store_narrowed(clamped(words, min, max) & low_byte, results + i, lanes);
    });
  }
}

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

void quantize(const float* reals, size_t size, std::span<const Encoding> encodings, size_t run, void* codes) {
  with_code_type(encodings[0].type, [&]<class Code>(Code) {
    for_each_run(size, encodings, run, [&](size_t first, const Encoding& encoding) {
      Code* const to = static_cast<Code*>(codes) + first;
      run == 1 ? void(*to = encoding.code(reals[first])) : quantize(reals + first, run, encoding, to);
    });
  });
}

void dequantize(const void* codes, size_t size, std::span<const Encoding> encodings, size_t run,
                float* reals) {
  with_code_type(encodings[0].type, [&]<class Code>(Code) {
    for_each_run(size, encodings, run, [&](size_t first, const Encoding& encoding) {
      const Code* const from = static_cast<const Code*>(codes) + first;
      run == 1 ? void(reals[first] = encoding.scale * (*from - encoding.zero_point))
               : dequantize(from, run, encoding, reals + first);
    });
  });
}

void add_codes(const Codes& a, const Codes& b, const Encoding& encoding, Clamp limits, uint8_t* sums) {
  const Floats left = splat(a.encoding.scale / encoding.scale),
               right = splat(b.encoding.scale / encoding.scale);
  combine_codes(a, b, encoding, limits, sums,
                [=](Floats x, Floats y) { return multiply_add(x, left, y * right); });
}

void multiply_codes(const Codes& a, const Codes& b, const Encoding& encoding, Clamp limits,
                    uint8_t* products) {
  const Floats factor = splat<float>(double{a.encoding.scale} * b.encoding.scale / encoding.scale);
  combine_codes(a, b, encoding, limits, products, [=](Floats x, Floats y) { return x * y * factor; });
}

void look_up(const uint8_t* codes, size_t size, const std::array<uint8_t, 256>& table, uint8_t* results) {
#pragma clang loop vectorize(disable) unroll_count(8)
  for (size_t i = 0; i < size; ++i) results[i] = table[codes[i]];
}

}  // namespace circlet::kernels
