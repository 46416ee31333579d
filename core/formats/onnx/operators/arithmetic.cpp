// Arithmetic, comparisons and logic, element by element.
#include <cmath>

#include "formats/onnx/converter.h"

namespace circlet::onnx {
namespace {

// Before opset 7, the second operand may be aligned with a given axis, and not with the last.
Array second_operand(const Source& n) {
  if (!n.flag("broadcast") || !n.has("axis")) return n.input(1);
  return along(n.input(1), n.input(0).axis(n.integer("axis")), n.input(0).rank());
}

Converter binary(std::string_view name, Code code) {
  return {name, "axis broadcast",
          [code](const Source& n) { return apply(code, n.input(), second_operand(n)); }};
}

Converter unary(std::string_view name, Opcode code) {
  return {name, "", [code](const Source& n) { return apply(code, n.input()); }};
}

Converter formula(std::string_view name, Array (*function)(Array)) {
  return {name, "", [function](const Source& n) { return function(reals(n.input())); }};
}

Array combine_all(Code code, const Source& n) {
  Array total;
  for (const Array x : n.inputs()) total = total ? apply(code, total, x) : x;
  return total;
}

Converter variadic(std::string_view name, Code code) {
  return {name, "", std::bind_front(combine_all, code)};
}

Array power(const Source& n) {
  const Array x = n.input(), y = second_operand(n);
  if (x.element() != Element::FLOAT32) {
    if (is_integer(y.element())) return apply(Code::POW, x, cast(y, x.element()));
    return cast(apply(Code::POW, cast(x, Element::FLOAT32), y), x.element());
  }
  // Mul has an integer kernel in every runtime.
  if (y.shape().count() == 1 && y.rank() <= x.rank()) {
    if (y.is(2)) return x * x;
    if (y.is(3)) return x * x * x;
  }
  return apply(Code::POW, x, cast(y, Element::FLOAT32));
}

// With `fmod`, the remainder has the sign of the dividend.
Array remainder(const Source& n) {
  const Array x = n.input(), y = n.input(1);
  if (!n.flag("fmod")) return apply(Code::FLOOR_MOD, x, y);
  const Array magnitude = apply(Code::FLOOR_MOD, apply(Code::ABS, x), apply(Code::ABS, y));
  return where(x < 0, apply(Code::NEG, magnitude), magnitude);
}

Array is_infinite(const Source& n) {
  const float infinity = std::numeric_limits<float>::infinity(),
              nan = std::numeric_limits<float>::quiet_NaN();
  const auto equals = [&](const char* flag, float value) {
    return apply(Code::EQUAL, n.input(), n.flag(flag, true) ? value : nan);
  };
  return apply(Code::LOGICAL_OR, equals("detect_positive", infinity), equals("detect_negative", -infinity));
}

// Floats are computed as float32, but a cast to a narrower one still rounds.
Array convert_element(const Source& n) {
  const Element element = element_for(n.integer("to"));
  require(bits_of(element) >= 8, "a cast to {} is not supported", name_of(element));
  if (element != Element::FLOAT64) return cast(cast(n.input(), element), working_element(element));
  if (!n.input().is_constant())
    n.emitter.workspace.warnings = {"what the model computes in float64 is computed in float32"};
  return cast(n.input(), Element::FLOAT32);
}

// The cosine of the angle whose sine is x.
Array other_leg(Array x) { return apply(Code::SQRT, (1 - x) * (1 + x)); }

const Converter kConvertersForArithmetic[]{
    binary("Add", Code::ADD),
    binary("Sub", Code::SUB),
    binary("Mul", Code::MUL),
    binary("Div", Code::DIV),
    {"Pow", "axis broadcast", power},
    {"Mod", "fmod", remainder},
    variadic("Sum", Code::ADD),
    variadic("Max", Code::MAXIMUM),
    variadic("Min", Code::MINIMUM),
    {"Mean", "", [](const Source& n) { return reals(combine_all(Code::ADD, n)) / n.inputs().size(); }},

    binary("Equal", Code::EQUAL),
    binary("Less", Code::LESS),
    binary("LessOrEqual", Code::LESS_EQUAL),
    binary("Greater", Code::GREATER),
    binary("GreaterOrEqual", Code::GREATER_EQUAL),
    binary("And", Code::LOGICAL_AND),
    binary("Or", Code::LOGICAL_OR),
    binary("Xor", Code::NOT_EQUAL),
    unary("Not", Code::LOGICAL_NOT),
    {"Where", "", [](const Source& n) { return where(n.input(), n.input(1), n.input(2)); }},
    formula("IsNaN", [](Array x) { return apply(Code::NOT_EQUAL, x, x); }),
    {"IsInf", "detect_negative detect_positive", is_infinite},

    unary("Abs", Code::ABS),
    unary("Neg", Code::NEG),
    unary("Sign", Code::SIGN),
    unary("Floor", Code::FLOOR),
    unary("Ceil", Code::CEIL),
    unary("Round", Code::ROUND),
    unary("Sqrt", Code::SQRT),
    unary("Exp", Code::EXP),
    unary("Log", Code::LOG),
    unary("Sin", Code::SIN),
    unary("Cos", Code::COS),
    unary("Erf", Opcode::custom("Erf")),
    formula("Reciprocal", [](Array x) { return 1 / x; }),
    formula("Tan", [](Array x) { return apply(Code::SIN, x) / apply(Code::COS, x); }),
    formula("Atan", [](Array x) { return apply(Code::ATAN2, x, expand(number(x.emitter(), 1), x.sizes())); }),
    formula("Asin", [](Array x) { return apply(Code::ATAN2, x, other_leg(x)); }),
    formula("Acos", [](Array x) { return apply(Code::ATAN2, other_leg(x), x); }),

    {"Cast", "round_mode saturate to", convert_element},
    {"CastLike", "round_mode saturate",
     [](const Source& n) {
       require(bits_of(n.input(1).element()) >= 8, "a cast to {} is not supported",
               name_of(n.input(1).element()));
       return cast(n.input(), n.input(1).element());
     }},
};

}  // namespace
}  // namespace circlet::onnx
