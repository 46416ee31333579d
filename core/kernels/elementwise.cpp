#include "kernels/elementwise.h"

#include "kernels/vector_math.h"

namespace circlet::kernels {
namespace {

void map(const float* input, size_t size, float* output, auto function) {
  for_each_vector(size,
                  [=](size_t i, int lanes) { store(function(load(input + i, lanes)), output + i, lanes); });
}

// x·Φ(x) = max(x, 0) − |x|·Φ(−|x|)
HWY_INLINE Floats gelu(Floats x) {
  const Floats magnitude = hn::Min(splat(20.F), hn::Abs(x));
  const Floats tail = erfc_of_magnitude(magnitude * splat(0.70710678F));
  return multiply_add(magnitude * splat(-0.5F), tail, hn::Max(splat(0.F), x));
}

// x·(1 + tanh u)/2 = x·logistic(2u), with u = √(2/π)·(x + 0.044715·x³)
HWY_INLINE Floats gelu_tanh(Floats x) {
  return x * logistic(x * polynomial(x * x, 1.59576912F, 1.59576912F * 0.044715F));
}

HWY_INLINE Floats hard_swish(Floats x) {
  return x * clamped(multiply_add(x, splat(1.F / 6), splat(0.5F)), splat(0.F), splat(1.F));
}

HWY_INLINE Floats elu(Floats x) { return hn::IfThenElse(x < splat(0.F), expm1_of_negative(x), x); }

// kRepeated reads one value for a whole row.
template <bool kRepeated>
HWY_INLINE auto row_reader(const float* row) {
  if constexpr (kRepeated) {
    return [value = splat(*row)](size_t, int) { return value; };
  } else {
    return [row](size_t i, int lanes) { return load(row + i, lanes); };
  }
}

template <bool kRepeatsA, bool kRepeatsB>
void zip_rows(Matrix a, Matrix b, Clamp limits, float* output, auto function) {
  const Floats min = splat(limits.min), max = splat(limits.max);
  for (int row = 0; row < a.rows; ++row, output += a.columns) {
    const auto left = row_reader<kRepeatsA>(&a(row, 0));
    const auto right = row_reader<kRepeatsB>(&b(row, 0));
    for_each_vector(a.columns, [=](size_t i, int lanes) __attribute__((always_inline)) {
      store(clamped(function(left(i, lanes), right(i, lanes)), min, max), output + i, lanes);
    });
  }
}

void zip(const Matrix& a, const Matrix& b, Clamp limits, float* output, auto function) {
  if (a.columns == 0) return;
  if (b.column_step == 0 && a.column_step != 0) return zip_rows<false, true>(a, b, limits, output, function);
  if (a.column_step == 0 && b.column_step != 0) return zip_rows<true, false>(a, b, limits, output, function);
  zip_rows<false, false>(a, b, limits, output, function);
}

}  // namespace

void unary(Unary function, const float* input, size_t size, float* output) {
  const auto apply = [&](auto lambda) { map(input, size, output, lambda); };
  switch (function) {
    case Unary::kElu:
      return apply([](Floats x) { return elu(x); });
    case Unary::kErf:
      return apply([](Floats x) { return erf(x); });
    case Unary::kExp:
      return apply([](Floats x) { return exp(x); });
    case Unary::kGelu:
      return apply([](Floats x) { return gelu(x); });
    case Unary::kGeluTanh:
      return apply([](Floats x) { return gelu_tanh(x); });
    case Unary::kHardSwish:
      return apply([](Floats x) { return hard_swish(x); });
    case Unary::kLogistic:
      return apply([](Floats x) { return logistic(x); });
    case Unary::kRsqrt:
      return apply([](Floats x) { return splat(1.F) / hn::Sqrt(x); });
    case Unary::kSqrt:
      return apply([](Floats x) { return hn::Sqrt(x); });
    case Unary::kTanh:
      return apply([](Floats x) { return tanh(x); });
  }
}

void clamp(const float* input, size_t size, Clamp limits, float* output) {
  map(input, size, output,
      [min = splat(limits.min), max = splat(limits.max)](Floats x) { return clamped(x, min, max); });
}

void binary(Binary function, const Matrix& a, const Matrix& b, Clamp limits, float* output) {
  // A few channels against a whole image: rows of many pixels fill the vectors, and repay their set-up.
  constexpr int kShort = 32, kPixels = 16;
  if (a.columns <= kShort && a.rows >= 4 * kPixels && a.row_step == a.columns && a.column_step == 1 &&
      b.row_step == 0) {
    float repeated[kShort * kPixels];
    const int rows = a.rows / kPixels, columns = a.columns * kPixels, rest = a.rows % kPixels;
    for (int i = 0; i < columns; ++i) repeated[i] = b(0, i % a.columns);
    binary(function, {a.data, rows, columns}, {repeated, rows, columns, 0}, limits, output);
    return binary(function, {a.data + rows * columns, rest, a.columns}, b, limits, output + rows * columns);
  }
  const auto apply = [&](auto lambda) { zip(a, b, limits, output, lambda); };
  switch (function) {
    case Binary::kAdd:
      return apply([](Floats x, Floats y) { return x + y; });
    case Binary::kSubtract:
      return apply([](Floats x, Floats y) { return x - y; });
    case Binary::kMultiply:
      return apply([](Floats x, Floats y) { return x * y; });
    case Binary::kDivide:
      return apply([](Floats x, Floats y) { return x / y; });
    case Binary::kMaximum:
      return apply([](Floats x, Floats y) { return hn::Max(x, y); });
    case Binary::kMinimum:
      return apply([](Floats x, Floats y) { return hn::Min(x, y); });
    case Binary::kSquaredDifference:
      return apply([](Floats x, Floats y) { return (x - y) * (x - y); });
    case Binary::kPRelu:
      return apply([](Floats x, Floats y) { return hn::IfThenElse(x < splat(0.F), x * y, x); });
  }
}

}  // namespace circlet::kernels
