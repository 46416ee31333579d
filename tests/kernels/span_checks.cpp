#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "checks.h"
#include "kernels/codes.h"
#include "kernels/elementwise.h"
#include "kernels/matrix.h"
#include "kernels/reductions.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

// A view with gaps between its rows, or between its columns.
struct StridedMatrix {
  std::vector<float> values;
  Matrix view;

  StridedMatrix(Random& random, int rows, int columns)
      : values(random_floats(random, (rows + 2) * (columns + 2))),
        view(random.chance(0.5) ? Matrix{values.data(), rows, columns, columns + 2}
                                : Matrix{values.data(), rows, columns, 1, rows + 2}) {}
};

double dot(const Matrix& a, const Matrix& b, int row, int column) {
  double sum = 0;
  for (int k = 0; k < a.columns; ++k) sum += double{a(row, k)} * b(k, column);
  return sum;
}

void products(Random& random) {
  const int rows = random.integer(1, 14), columns = random.integer(1, 60);
  const int depth = random.integer(0, random.chance(0.2) ? 600 : 9);
  const StridedMatrix a(random, rows, depth), b(random, depth, columns);
  const auto before = random_floats(random, rows * (columns + 1));
  auto after = before;
  const MatrixView<float> c{after.data(), rows, columns, columns + 1};
  const bool adds = random.chance(0.5);
  const float scale = adds ? random.pick(std::array{1.F, -1.F}) : 1;
  adds ? add_product(a.view, b.view, c, scale) : multiply(a.view, b.view, c);
  for (int i = 0; i < after.size(); ++i) {
    const int row = i / (columns + 1), column = i % (columns + 1);
    const double expected =
        column == columns ? before[i] : (adds ? before[i] : 0) + scale * dot(a.view, b.view, row, column);
    require_near(after[i], expected, 1e-4, i);
  }
}

void gram(Random& random) {
  const bool wide = random.chance(0.1);
  const int size = wide ? random.integer(512, 540) : random.integer(1, 40);
  const StridedMatrix a(random, random.integer(1, wide ? 3 : 300), size);
  std::vector<float> c(size * size, 1);
  add_gram_lower(a.view, {c.data(), size, size});
  for (int i = 0; i < c.size(); ++i) {
    if (i % size <= i / size)
      require_near(c[i], 1 + dot(a.view.transposed(), a.view, i / size, i % size), 3e-4, i);
  }
}

double plain_unary(Unary function, double x) {
  switch (function) {
    case Unary::kElu:
      return x < 0 ? std::expm1(x) : x;
    case Unary::kErf:
      return std::erf(x);
    case Unary::kExp:
      return std::exp(x);
    case Unary::kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Unary::kGeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Unary::kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Unary::kLogistic:
      return 1 / (1 + std::exp(-x));
    case Unary::kRsqrt:
      return 1 / std::sqrt(x);
    case Unary::kSqrt:
      return std::sqrt(x);
    case Unary::kTanh:
      return std::tanh(x);
  }
  return NAN;
}

void unary_functions(Random& random) {
  const auto function = static_cast<Unary>(random.integer(0, static_cast<int>(Unary::kTanh)));
  auto input = random_floats(random, random.integer(0, 99), random.pick(std::array{1e-6F, 1.F, 5.F, 120.F}));
  input.insert(input.end(), {0, 1e12F, -1e12F, 88.7F, NAN});
  std::vector<float> output(input.size());
  unary(function, input.data(), input.size(), output.data());
  // These three are differences of larger terms where they near zero.
  const bool cancels =
      function == Unary::kGelu || function == Unary::kGeluTanh || function == Unary::kHardSwish;
  for (size_t i = 0; i < input.size(); ++i) {
    const float expected = plain_unary(function, input[i]);
    const double tolerance = std::isinf(expected) ? 0 : 1e-6 * std::abs(expected) + (cancels ? 5e-7 : 1e-37);
    require_near(output[i], expected, tolerance, i);
  }
}

void binary_functions(Random& random) {
  const int rows = random.integer(1, random.chance(0.3) ? 1200 : 3), columns = random.integer(1, 13),
            layout = random.integer(0, 2);
  const auto left = random_floats(random, rows * columns), right = random_floats(random, rows * columns);
  const Matrix a{left.data(), rows, columns, columns * random.integer(0, 1), layout != 1};
  const Matrix b{right.data(), rows, columns, columns * random.integer(0, 1), layout != 2};
  const int function = random.integer(0, static_cast<int>(Binary::kPRelu));
  std::vector<float> output(rows * columns);
  binary(static_cast<Binary>(function), a, b, {-1, 3}, output.data());
  for (int i = 0; i < output.size(); ++i) {
    const float x = a(i / columns, i % columns), y = b(i / columns, i % columns);
    const std::array results{
        x + y, x - y, x * y, x / y, std::max(x, y), std::min(x, y), (x - y) * (x - y), x < 0 ? x * y : x};
    require_near(output[i], std::clamp(results[function], -1.F, 3.F), 0, i);
  }
}

template <class Code, CodeType kType>
void codes(Random& random) {
  constexpr int kMin = std::numeric_limits<Code>::min(), kMax = std::numeric_limits<Code>::max();
  std::vector<Encoding> encodings(random.chance(0.5) ? 1 : 3);
  for (Encoding& encoding : encodings) {
    encoding = {kType, random.pick(std::array{0.5F, 0.037F}), random.integer(kMin, kMax)};
  }
  const int run = random.pick(std::array{1, 5, 19});
  auto reals = random_floats(random, random.integer(0, 40), kMax * encodings[0].scale);
  reals.insert(reals.end(), {0.25F, -0.25F, 0.75F, 1.25F, 0.24999999F, INFINITY, -INFINITY, NAN});
  reals.resize(round_up<size_t>(reals.size(), run));
  std::vector<Code> quantized(reals.size());
  std::vector<float> restored(reals.size());
  quantize(reals.data(), reals.size(), encodings, run, quantized.data());
  dequantize(quantized.data(), reals.size(), encodings, run, restored.data());
  for (size_t i = 0; i < reals.size(); ++i) {
    const auto [type, scale, zero_point] = encodings[i / run % encodings.size()];
    const float steps = std::isnan(reals[i]) ? 0 : std::round(reals[i] / scale);
    const float code = std::clamp<float>(steps + zero_point, kMin, kMax);
    require_near(quantized[i], code, 0, i);
    require_near(restored[i], scale * (code - zero_point), 0, i);
  }
}

void sums_and_products_of_codes(Random& random) {
  const int rows = random.integer(1, 3), columns = random.integer(1, 40);
  const auto random_encoding = [&] {
    const bool is_signed = random.chance(0.5);
    return Encoding{is_signed ? CodeType::kInt8 : CodeType::kUint8,
                    random.pick(std::array{0.25F, 0.5F, 0.125F}),
                    random.integer(0, 255) - (is_signed ? 128 : 0)};
  };
  const auto steps = [](uint8_t code, const Encoding& encoding) {
    return (encoding.type == CodeType::kInt8 ? static_cast<int8_t>(code) : code) - encoding.zero_point;
  };
  std::vector<uint8_t> codes(2 * rows * columns), results(rows * columns);
  for (uint8_t& code : codes) code = random.bits();
  const Codes a{{codes.data(), rows, columns}, random_encoding()};
  const Codes b{{&codes[results.size()], rows, columns, columns * random.integer(0, 1)}, random_encoding()};
  const bool multiplies = random.chance(0.5);
  Encoding to = random_encoding();
  if (multiplies) to.scale *= 32;
  const Clamp limits = random.chance(0.5) ? Clamp{} : Clamp{0, 6};
  (multiplies ? multiply_codes : add_codes)(a, b, to, limits, results.data());
  for (int i = 0; i < results.size(); ++i) {
    const float x = a.encoding.scale * steps(a.matrix(i / columns, i % columns), a.encoding);
    const float y = b.encoding.scale * steps(b.matrix(i / columns, i % columns), b.encoding);
    const float exact = std::clamp(multiplies ? x * y : x + y, limits.min, limits.max) / to.scale;
    const int lowest = (to.type == CodeType::kInt8 ? -128 : 0) - to.zero_point;
    require_near(steps(results[i], to), std::clamp<float>(std::round(exact), lowest, lowest + 255), 0, i);
  }
}

void extremes_ignore_nan(Random& random) {
  auto values = random_floats(random, random.integer(0, 70));
  float min = INFINITY, max = -INFINITY;
  for (float& value : values) {
    if (random.chance(0.05)) value = NAN;
    min = std::fmin(min, value);
    max = std::fmax(max, value);
  }
  require_near(has_nan(values), std::ranges::any_of(values, [](float x) { return std::isnan(x); }), 0, 2);
  require_near(extremes(values).min, min, 0, 0);
  require_near(extremes(values).max, max, 0, 1);
}

void softmaxes(Random& random) {
  const auto input = random_floats(random, random.integer(1, 50), random.pick(std::array{2.F, 200.F}));
  const float beta = random.pick(std::array{1.F, 0.3F, -2.F});
  std::vector<float> shares(input.size()), logarithms(input.size());
  softmax(input, beta, shares.data());
  log_softmax(input, logarithms.data());
  double scaled_sum = 0, sum = 0;
  for (const double x : input) scaled_sum += std::exp(beta * x), sum += std::exp(x);
  for (size_t i = 0; i < input.size(); ++i) {
    require_near(shares[i], std::exp(double{beta} * input[i]) / scaled_sum, 1e-6, i);
    require_near(logarithms[i], input[i] - std::log(sum), 1e-4, i);
  }
}

}  // namespace

std::vector<Check> span_checks() {
  return {{"MatrixProducts", products},
          {"GramMatrix", gram, 40},
          {"UnaryFunctions", unary_functions},
          {"BinaryFunctions", binary_functions},
          {"Uint8Codes", codes<uint8_t, CodeType::kUint8>},
          {"Int8Codes", codes<int8_t, CodeType::kInt8>},
          {"Int16Codes", codes<int16_t, CodeType::kInt16>},
          {"SumsAndProductsOfCodes", sums_and_products_of_codes},
          {"ExtremesIgnoreNaN", extremes_ignore_nan},
          {"Softmaxes", softmaxes}};
}

}  // namespace circlet::kernels
