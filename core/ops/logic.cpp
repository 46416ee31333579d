// Comparisons, logic on bools, and choosing by a condition.
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"

namespace circlet {
namespace {

// What a comparison answers when x is less than, equal to or greater than y, or one of them is NaN.
struct Answers {
  bool less = false;
  bool equal = false;
  bool greater = false;
  bool unordered = false;

  bool operator()(auto x, auto y) const {
    return x < y ? less : x > y ? greater : x == y ? equal : unordered;
  }
};

// A kernel for result = function(x, y) on bools.
Run combine_flags(const Call& call, const std::function<bool(bool, bool)>& function) {
  const std::array table{function(false, false), function(false, true), function(true, false),
                         function(true, true)};
  return [table, nest = broadcasting_nest(call.operand(0), call.operand(1), call.result()),
          &x = call.operand(0), &y = call.operand(1), &result = call.result()] {
    const uint8_t* xs = flags_of(x);
    const uint8_t* ys = flags_of(y);
    const std::span<bool> results = result.values<bool>();
    nest.for_each(
        [&](kernels::Offsets at) { results[at[2]] = table[2 * (xs[at[0]] != 0) + (ys[at[1]] != 0)]; });
  };
}

Operator predicate(Code code, Role role, Operator::Kernel kernel) {
  return {
      .code = code,
      .operands = {"x", "y"},
      .shape = broadcast_shape,
      .element = always<Element::BOOL>,
      .quantization = role,
      .is_elementwise = true,
      .kernel = std::move(kernel),
  };
}

Operator comparison(Code code, Answers answers) {
  const Operator::Kernel compare = widening([answers](const Call& call) {
    if (call.operand(0).element() == Element::BOOL) return combine_flags(call, answers);
    return dispatch<float, int64_t>(call.operand(0).element(),
                                    [&]<class T>() { return combine_elements<T, bool>(call, answers); });
  });
  return predicate(code, Role::kOwnRange, [=](const Call& call) {
    require(call.operand(0).element() != Element::STRING || answers.less == answers.greater,
            "strings have no order");
    return compare(call);
  });
}

const Operator kLess = comparison(Code::LESS, {.less = true});
const Operator kLessEqual = comparison(Code::LESS_EQUAL, {.less = true, .equal = true});
const Operator kGreater = comparison(Code::GREATER, {.greater = true});
const Operator kGreaterEqual = comparison(Code::GREATER_EQUAL, {.equal = true, .greater = true});
const Operator kEqual = comparison(Code::EQUAL, {.equal = true});
const Operator kNotEqual = comparison(Code::NOT_EQUAL, {.less = true, .greater = true, .unordered = true});

const Operator kLogicalAnd = predicate(Code::LOGICAL_AND, Role::kStaysFloat, [](const Call& call) {
  return combine_flags(call, std::logical_and());
});
const Operator kLogicalOr = predicate(Code::LOGICAL_OR, Role::kStaysFloat, [](const Call& call) {
  return combine_flags(call, std::logical_or());
});

const Operator kLogicalNot{
    .code = Code::LOGICAL_NOT,
    .operands = {"input"},
    .shape = same_shape,
    .is_elementwise = true,
    .kernel = [](const Call& call) -> Run {
      return [&input = call.operand(0), &result = call.result()] {
        std::transform(flags_of(input), flags_of(input) + input.byte_size, result.values<bool>().begin(),
                       std::logical_not());
      };
    },
};

Run select_where(const Call& call, const View& condition) {
  const Slot& yes = call.operand("x");
  const Slot& no = call.operand("y");
  Slot& result = call.result();
  const auto strides = [&](const View& view) { return view.broadcast_to(result.shape()).strides; };
  const kernels::LoopNest nest(result.shape(),
                               {strides(condition), strides(yes), strides(no), strides(result)});
  common_element_bytes(no, result);
  return [nest, bytes = common_element_bytes(yes, result), &condition = *condition.slot, &yes, &no, &result] {
    kernels::select(nest, bytes, flags_of(condition), yes.data, no.data, result.data);
  };
}

// A vector of conditions chooses along the first axis, not the last.
Shape aligned_condition(const Call& call) {
  Shape shape = call.operand("condition").shape();
  if (shape.rank() == 1) shape.resize(std::max(1, call.operand("x").shape().rank()), 1);
  return shape;
}

Shape selected_shape(const Call& call, const Shape& condition) {
  return broadcast(condition, broadcast(call.operand("x").shape(), call.operand("y").shape()));
}

const Operator kSelect{
    .code = Code::SELECT,
    .operands = {operand::indices("condition"), "x", "y"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      return {selected_shape(call, aligned_condition(call))};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving(
        [](const Call& call) { return select_where(call, {call.operand(0), aligned_condition(call)}); }),
};

const Operator kSelectV2{
    .code = Code::SELECT_V2,
    .operands = {operand::indices("condition"), "x", "y"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      return {selected_shape(call, call.operand(0).shape())};
    },
    .quantization = Role::kMovesValues,
    .is_elementwise = true,
    .kernel = moving([](const Call& call) { return select_where(call, call.operand(0)); }),
};

}  // namespace
}  // namespace circlet
