// The mathematical functions of one or two elements that models seldom spend their time in.
#include <cmath>

#include "kernels/plain_math.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

Run map_floats(kernels::FloatMap map, const Call& call) {
  return [map, &input = call.operand(0), &result = call.result()] {
    map(input.values<float>(), result.values<float>().data());
  };
}

template <float (*kFunction)(float)>
void each(std::span<const float> input, float* output) {
  std::ranges::transform(input, output, kFunction);
}

Run map_integers(int64_t (*function)(int64_t), const Call& call) {
  require(function != nullptr, "integers are not supported here");
  return [function, &input = call.operand(0), &result = call.result()] {
    std::ranges::transform(input.values<int64_t>(), result.values<int64_t>().begin(), function);
  };
}

Operator function_of_one(Code code, Role role, kernels::FloatMap for_floats,
                         int64_t (*for_integers)(int64_t) = nullptr) {
  return {
      .code = code,
      .operands = {"input"},
      .shape = same_shape,
      .quantization = role,
      .is_elementwise = true,
      .kernel = numeric(std::bind_front(map_floats, for_floats), std::bind_front(map_integers, for_integers)),
  };
}

template <class T>
T sign_of(T x) {
  return static_cast<T>((x > 0) - (x < 0));
}

int64_t negated(int64_t x) { return wrapping_multiply(x, int64_t{-1}); }
int64_t unchanged(int64_t x) { return x; }

const Operator kAbs = function_of_one(Code::ABS, Role::kOwnRange, kernels::absolute,
                                      [](int64_t x) { return x < 0 ? negated(x) : x; });
const Operator kNeg = function_of_one(Code::NEG, Role::kOwnRange, kernels::negate, negated);
const Operator kSquare = function_of_one(Code::SQUARE, Role::kOwnRange, kernels::square,
                                         [](int64_t x) { return wrapping_multiply(x, x); });
const Operator kSign = function_of_one(Code::SIGN, Role::kStaysFloat, each<sign_of>, sign_of);
const Operator kFloor = function_of_one(Code::FLOOR, Role::kWholeNumbers, each<floorf>, unchanged);
const Operator kCeil = function_of_one(Code::CEIL, Role::kWholeNumbers, each<ceilf>, unchanged);
// Halves go to the even neighbour.
const Operator kRound = function_of_one(Code::ROUND, Role::kStaysFloat, each<rintf>, unchanged);
const Operator kSin = function_of_one(Code::SIN, Role::kStaysFloat, each<sinf>);
const Operator kCos = function_of_one(Code::COS, Role::kStaysFloat, each<cosf>);
const Operator kLog = function_of_one(Code::LOG, Role::kStaysFloat, each<logf>);

template <class T>
using FunctionOfTwo = T (*)(T, T);

template <class T>
Operator::Kernel combining(FunctionOfTwo<T> function) {
  return [function](const Call& call) {
    if (!function) fail("{} is not supported here", std::is_integral_v<T> ? "an integer" : "float32");
    return combine_elements<T>(call, function);
  };
}

Operator function_of_two(Code code, Role role, Operator::Kernel for_floats,
                         FunctionOfTwo<int64_t> for_integers) {
  return {
      .code = code,
      .operands = {"x", "y"},
      .shape = broadcast_shape,
      .quantization = role,
      .is_elementwise = true,
      .kernel = numeric(std::move(for_floats), combining(for_integers)),
  };
}

// Squares and cubes, as in norms and GELU, take the short way.
Run float_power(const Call& call) {
  const Slot& exponent = call.operand(1);
  if (exponent.is_constant && exponent.count() == 1) {
    if (exponent.reals()[0] == 2) return map_floats(kernels::square, call);
    if (exponent.reals()[0] == 3) return map_floats(kernels::cube, call);
  }
  return combining<float>(powf)(call);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  require(exponent >= 0, "an integer has no negative power");
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_multiply(base, base)) {
    if (exponent % 2 == 1) power = wrapping_multiply(power, base);
  }
  return power;
}

// The remainder has the divisor's sign.
template <class T>
T with_sign_of_divisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

int64_t floor_remainder(int64_t x, int64_t y) {
  require(y != 0, "it divides by zero");
  return y == -1 ? 0 : with_sign_of_divisor(x % y, y);
}

int64_t floor_quotient(int64_t x, int64_t y) {
  const bool is_exact = floor_remainder(x, y) == 0;
  return y == -1 ? negated(x) : x / y - (!is_exact && (x < 0) != (y < 0));
}

const Operator kPow = function_of_two(Code::POW, Role::kOwnRange, float_power, integer_power);
const Operator kFloorDiv = function_of_two(
    Code::FLOOR_DIV, Role::kWholeNumbers,
    combining<float>([](float x, float y) { return static_cast<float>(std::floor(double{x} / y)); }),
    floor_quotient);
const Operator kFloorMod = function_of_two(
    Code::FLOOR_MOD, Role::kWholeNumbers,
    combining<float>([](float x, float y) { return with_sign_of_divisor(std::fmod(x, y), y); }),
    floor_remainder);
// The angle of the point whose ordinate comes first.
const Operator kAtan2 = function_of_two(Code::ATAN2, Role::kStaysFloat, combining<float>(atan2f), nullptr);
const Operator kBitwiseXor = function_of_two(Code::BITWISE_XOR, Role::kStaysFloat, combining<float>(nullptr),
                                             [](int64_t x, int64_t y) { return x ^ y; });
const Operator kRightShift =
    function_of_two(Code::RIGHT_SHIFT, Role::kStaysFloat, combining<float>(nullptr),
                    [](int64_t x, int64_t y) { return x >> std::clamp<int64_t>(y, 0, 63); });

template <class T>
Run add_all(const Call& call) {
  return [terms = call.operands, &result = call.result()] {
    const std::span<T> sums = result.values<T>();
    std::ranges::fill(sums, 0);
    for (const Slot* term : terms) {
      std::ranges::transform(sums, term->values<T>(), sums.begin(),
                             [](T a, T b) { return wrapping_add(a, b); });
    }
  };
}

const Operator kAddN{
    .code = Code::ADD_N,
    .operands = {operand::many("inputs")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      Shape shape = Shape::unranked();
      for (int i = 0; i < std::ssize(call.operands); ++i) shape = shape.refined_by(call.operand(i).shape());
      return {shape};
    },
    .quantization = Role::kOwnRange,
    .kernel = numeric(add_all<float>, add_all<int64_t>),
};

// Rounds to a grid of `num_bits` over [min, max], shifted so that it holds zero.
Run fake_quantize(const Call& call) {
  const Options& options = call.options();
  const int bits = options.integer("num_bits");
  require(bits >= 2 && bits <= 16, "num_bits is {}, but must be 2 to 16", bits);
  require(options.real("min") < options.real("max"), "min is not below max");
  const float least = options.flag("narrow_range") ? 1 : 0;
  const auto most = static_cast<float>((1 << bits) - 1);
  const float scale = (options.real("max") - options.real("min")) / (most - least);
  const float zero_point = std::round(std::clamp(least - options.real("min") / scale, least, most));
  return [scale, low = (least - zero_point) * scale, high = (most - zero_point) * scale,
          &input = call.operand(0), &result = call.result()] {
    std::ranges::transform(input.values<float>(), result.values<float>().begin(), [&](float x) {
      return std::round((std::min(high, std::max(low, x)) - low) * (1 / scale)) * scale + low;
    });
  };
}

const Operator kFakeQuant{
    .code = Code::FAKE_QUANT,
    .operands = {"input"},
    .shape = same_shape,
    .is_elementwise = true,
    .kernel = fake_quantize,
};

}  // namespace
}  // namespace circlet
