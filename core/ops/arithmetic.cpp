// Arithmetic on two operands that broadcast.
#include <cmath>

#include "ir/encoding.h"
#include "ir/operator.h"
#include "kernels/elementwise.h"
#include "ops/activation.h"
#include "ops/broadcast.h"
#include "ops/codes.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

using kernels::Binary;

Run float_arithmetic(const Call& call, Binary function, kernels::Clamp limits) {
  const Slot &a = call.operand(0), &b = call.operand(1), &result = call.result();
  return [&, function, limits, spread = Broadcast(a.shape(), b.shape())] {
    const Broadcast::Axis rows = spread.rows(), columns = spread.columns();
    spread.for_each_matrix([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t out) {
      kernels::binary(function, {&a.values<float>()[i], rows.size, columns.size, rows.a_step, columns.a_step},
                      {&b.values<float>()[j], rows.size, columns.size, rows.b_step, columns.b_step}, limits,
                      &result.values<float>()[out]);
    });
  };
}

// Overflow wraps around, and division truncates.
int64_t integer_result(Binary function, int64_t a, int64_t b) {
  const uint64_t x = a, y = b;
  switch (function) {
    case Binary::kAdd:
      return x + y;
    case Binary::kSubtract:
      return x - y;
    case Binary::kMultiply:
      return x * y;
    case Binary::kDivide:
      require(b != 0, "it divides an integer by zero");
      return b == -1 ? -x : a / b;
    case Binary::kMaximum:
      return std::max(a, b);
    case Binary::kMinimum:
      return std::min(a, b);
    case Binary::kSquaredDifference:
      return (x - y) * (x - y);
    case Binary::kPRelu:
      return a < 0 ? x * y : x;
  }
  return 0;
}

Run integer_arithmetic(const Call& call, Binary function) {
  const Slot &a = call.operand(0), &b = call.operand(1), &result = call.result();
  const std::optional<kernels::Clamp> limits = clamp_of(call.node->activation());
  require(limits.has_value(), "its fused activation does not apply to integers");
  const int64_t min = std::isinf(limits->min) ? INT64_MIN : static_cast<int64_t>(limits->min);
  const int64_t max = std::isinf(limits->max) ? INT64_MAX : static_cast<int64_t>(limits->max);
  using Integers = std::vector<int64_t>;
  return [&, function, min, max, spread = Broadcast(a.shape(), b.shape()), x = Integers(a.count()),
          y = Integers(b.count()), z = Integers(result.count())] mutable {
    decode_integers(a.element(), a.data, x);
    decode_integers(b.element(), b.data, y);
    spread.for_each_element([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t out) {
      z[out] = std::clamp(integer_result(function, x[i], y[j]), min, max);
    });
    encode_integers(result.element(), z, result.data);
  };
}

Run join_strings(const Call& call) {
  const Slot &a = call.operand(0), &b = call.operand(1);
  return [&, &result = call.result(), spread = Broadcast(a.shape(), b.shape())] {
    const std::vector<std::string> x = a.view().checked().strings(), y = b.view().checked().strings();
    std::vector<std::string> z;
    spread.for_each_element([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t) { z.push_back(x[i] + y[j]); });
    result.assign(Tensor::from_strings(result.shape(), z));
  };
}

Run prepare_arithmetic(const Call& call, Binary function) {
  const Element element = call.operand(0).element();
  if (call.operand(1).element() != element || call.result().element() != element)
    fail("it takes {} and {} and gives {}, but all three must be of one type", name_of(element),
         name_of(call.operand(1).element()), name_of(call.result().element()));
  if (element == Element::STRING && function == Binary::kAdd) return join_strings(call);
  if (is_integer(element)) return integer_arithmetic(call, function);
  return with_activation(call,
                         [&](kernels::Clamp limits) { return float_arithmetic(call, function, limits); });
}

// The residual sums and the gates of 8-bit networks, in one pass.
Run arithmetic_on_codes(const Call& call, Binary function) {
  const Slot &a = call.operand(0), &b = call.operand(1), &result = call.result();
  auto left = encoding_of(a.type), right = encoding_of(b.type), to = encoding_of(result.type);
  const auto limits = clamp_of(call.node->activation());
  if (!left || !right || !to || !limits || left->bytes() + right->bytes() + to->bytes() > 3) return {};
  const Broadcast spread(a.shape(), b.shape());
  if (spread.columns().a_step == 0 || spread.columns().b_step == 0 || spread.columns().size < 8) return {};

  const bool multiplies = function == Binary::kMultiply;
  if (!multiplies && function != Binary::kAdd && function != Binary::kSubtract) return {};
  const double largest =
      multiplies ? 65536.0 * left->scale * right->scale : 256.0 * (left->scale + right->scale);
  if (largest >= 0x1p23 * to->scale) return {};
  if (function == Binary::kSubtract) right->scale = -right->scale;
  return [=, &a, &b, &result, combine = multiplies ? kernels::multiply_codes : kernels::add_codes] {
    const Broadcast::Axis rows = spread.rows();
    const int size = spread.columns().size;
    spread.for_each_matrix([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t out) {
      combine({{a.data + i, rows.size, size, rows.a_step}, *left},
              {{b.data + j, rows.size, size, rows.b_step}, *right}, *to, *limits, result.data + out);
    });
  };
}

Operator arithmetic(Code code, Binary function, Role role = Role::kOwnRange,
                    std::vector<Operand> operands = {"x", "y"}) {
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = broadcast_shape,
      .quantization = role,
      .is_elementwise = true,
      .fuses_activation = Opcode(code).initial_options().has("fused_activation_function"),
      .kernel = [=](const Call& call) { return prepare_arithmetic(call, function); },
      .integer_kernel = [=](const Call& call) { return arithmetic_on_codes(call, function); },
  };
}

const Operator kArithmetic[] = {
    arithmetic(Code::ADD, Binary::kAdd),
    arithmetic(Code::SUB, Binary::kSubtract),
    arithmetic(Code::MUL, Binary::kMultiply),
    arithmetic(Code::DIV, Binary::kDivide),
    arithmetic(Code::SQUARED_DIFFERENCE, Binary::kSquaredDifference),
    arithmetic(Code::MAXIMUM, Binary::kMaximum, Role::kSameRange),
    arithmetic(Code::MINIMUM, Binary::kMinimum, Role::kSameRange),
    arithmetic(Code::PRELU, Binary::kPRelu, Role::kOwnRange, {"input", operand::channel_values("alpha")}),
};

}  // namespace
}  // namespace circlet
