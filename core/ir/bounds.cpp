#include "ir/bounds.h"

#include <algorithm>
#include <numeric>

#include "ir/evaluator.h"
#include "ir/inference.h"

namespace circlet {
namespace {

using Bounds = std::vector<Bound>;
using Operands = std::vector<const Bounds*>;
using Results = std::vector<Bounds>;

constexpr int kMostElements = 64;
constexpr size_t kMostValues = 256;

bool is_followed(const Value& value) {
  const Type& type = value.type;
  const auto is_small = [](int64_t size) { return size > 0 && size <= kMostElements; };
  return (is_integer(type.element) || type.element == Element::BOOL) && type.element != Element::UINT64 &&
         !type.is_quantized() && std::ranges::all_of(type.shape, is_small) &&
         std::accumulate(type.shape.begin(), type.shape.end(), 1.0, std::multiplies()) <= kMostElements &&
         type.shape.is_ranked();
}

Bound anything(const Value& value) {
  const CodeRange range = code_range(value.type.element);
  return {range.min, range.max};
}

Bounds without_producer(const Value& value) {
  if (!is_followed(value)) return {};
  Bounds bounds(value.shape().count(), anything(value));
  if (value.is_constant())
    std::ranges::transform(value.constant().integers(), bounds.begin(),
                           [](int64_t x) { return Bound{x, x}; });
  return bounds;
}

// Runs a node's own kernel on the given operands. Its results are of the type `element`.
std::vector<std::vector<int64_t>> run_kernel(const Node& node, const std::vector<Tensor>& operands,
                                             Element element) {
  std::deque<Slot> slots;
  Call call{&node};
  for (const Tensor& operand : operands) call.operands.push_back(&slots.emplace_back(Slot::of(operand)));
  const std::vector<Shape> shapes = infer_shapes(call).value();
  for (const Shape& shape : shapes) {
    require(shape == node.result(static_cast<int>(call.results.size())).shape(),
            "the declared shape is stale");
    call.results.push_back(&slots.emplace_back());
    slots.back().type.element = element;
    slots.back().allocate(shape);
  }
  definition_of(node).kernel(call)();
  std::vector<std::vector<int64_t>> results;
  for (const Slot* result : call.results) results.push_back(result->integers());
  return results;
}

// An operator that moves elements moves their bounds. Its kernel shows where, when it runs on their numbers.
Results move_bounds(const Node& node, const Operands& operands) {
  const Operator& definition = definition_of(node);
  Bounds numbered{{0, 0}};  // Pad brings in zeros.
  std::vector<Tensor> tensors;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const bool is_moved = definition.operand_at(i).kind == Operand::Kind::kData;
    std::vector<int64_t> integers;
    for (const Bound& bound : *operands[i]) {
      if (!is_moved && !bound.is_exact()) return {};
      integers.push_back(is_moved ? std::ssize(numbered) : bound.min);
      numbered.push_back(bound);
    }
    const Type& type = node.operand(i)->type;
    tensors.push_back(
        Tensor::from_integers({is_moved ? Element::INT64 : type.element, type.shape}, integers));
  }
  Results results;
  for (const std::vector<int64_t>& numbers : run_kernel(node, tensors, Element::INT64)) {
    results.emplace_back();
    for (const int64_t number : numbers) results.back().push_back(numbered.at(number));
  }
  return results;
}

using Binary = std::optional<Bound> (*)(const Bound&, const Bound&);

// For a function whose extremes lie at the corners. It answers whether it overflowed.
template <bool (*kFunction)(int64_t, int64_t, int64_t*)>
std::optional<Bound> at_corners(const Bound& a, const Bound& b) {
  Bound bound{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.min, a.max}) {
    for (const int64_t y : {b.min, b.max}) {
      int64_t z = 0;
      if (kFunction(x, y, &z)) return std::nullopt;
      bound = {std::min(bound.min, z), std::max(bound.max, z)};
    }
  }
  return bound;
}

constexpr Binary kSum =
    at_corners<[](int64_t x, int64_t y, int64_t* z) { return __builtin_add_overflow(x, y, z); }>;
constexpr Binary kDifference =
    at_corners<[](int64_t x, int64_t y, int64_t* z) { return __builtin_sub_overflow(x, y, z); }>;
constexpr Binary kProduct =
    at_corners<[](int64_t x, int64_t y, int64_t* z) { return __builtin_mul_overflow(x, y, z); }>;

// Where rounding down and toward zero agree.
std::optional<Bound> quotient(const Bound& a, const Bound& b) {
  return a.min >= 0 && b.min > 0 ? std::optional(Bound{a.min / b.max, a.max / b.min}) : std::nullopt;
}

std::optional<Bound> lesser(const Bound& a, const Bound& b) {
  return a.max <= b.min ? a : b.max <= a.min ? b : Bound{std::min(a.min, b.min), std::min(a.max, b.max)};
}

std::optional<Bound> greater(const Bound& a, const Bound& b) {
  return a.min >= b.max ? a : b.min >= a.max ? b : Bound{std::max(a.min, b.min), std::max(a.max, b.max)};
}

std::optional<Bound> is_less(const Bound& a, const Bound& b) { return Bound{a.max < b.min, a.min < b.max}; }
std::optional<Bound> is_greater(const Bound& a, const Bound& b) { return is_less(b, a); }
std::optional<Bound> is_equal(const Bound& a, const Bound& b) {
  return Bound{a.is_exact() && b.is_exact() && a.min == b.min, a.min <= b.max && b.min <= a.max};
}

// What the type cannot hold wraps around, and so may be anything.
Bound stored_in(const Value& result, const std::optional<Bound>& bound) {
  const Bound all = anything(result);
  return bound && bound->min >= all.min && bound->max <= all.max ? *bound : all;
}

// One operand may be a single element; wider broadcasts are not followed.
Results combine(Binary function, const Node& node, const Operands& operands) {
  const size_t count = node.result().shape().count();
  const auto fits = [&](const Bounds* operand) { return operand->size() == count || operand->size() == 1; };
  if (operands.size() != 2 || !std::ranges::all_of(operands, fits)) return {};
  const Bounds &a = *operands[0], &b = *operands[1];
  Bounds bounds;
  for (size_t i = 0; i < count; ++i)
    bounds.push_back(stored_in(node.result(), function(a[i % a.size()], b[i % b.size()])));
  return {bounds};
}

Results reduce(Binary function, const Node& node, const Operands& operands) {
  if (node.result().shape().count() != 1) return {};
  std::optional<Bound> folded = operands[0]->front();
  for (const Bound& next : *operands[0] | std::views::drop(1))
    folded = folded ? function(*folded, next) : folded;
  return {{stored_in(node.result(), folded)}};
}

Results cast(const Node& node, const Operands& operands) {
  Bounds bounds;
  for (const Bound& bound : *operands[0]) bounds.push_back(stored_in(node.result(), bound));
  return {bounds};
}

Results sizes(const Node& node, const Operands& /*operands*/) {
  Bounds bounds;
  for (const int size : node.operand(0)->shape()) {
    const Bound unknown{0, INT32_MAX, node.operand(0), static_cast<int>(bounds.size())};
    bounds.push_back(stored_in(node.result(), size == kDynamic ? unknown : Bound{size, size}));
  }
  return {bounds};
}

// Gives a rule only nodes whose operands all have bounds. Where it declines, the types alone tell.
Evaluator<Bounds>::Handler guarded(std::function<Results(const Node&, const Operands&)> rule) {
  return [rule = std::move(rule)](const Node& node, const Operands& operands) {
    Results widest;
    for (const Value* result : node.results()) widest.push_back(without_producer(*result));
    const auto is_known = [&](const Bounds* bounds) {
      return bounds && (!bounds->empty() || node.code() == Code::SHAPE);
    };
    if (operands.empty() || !std::ranges::all_of(operands, is_known) ||
        node.activation() != Activation::NONE || std::ranges::any_of(widest, &Bounds::empty)) {
      return widest;
    }
    try {
      const Results results = rule(node, operands);
      return std::ranges::equal(results, widest, {}, &Bounds::size, &Bounds::size) ? results : widest;
    } catch (const Error&) {
      return widest;  // The operator reports its fault when its own shape is inferred.
    }
  };
}

Evaluator<Bounds>::Handlers handlers() {
  const auto combining = [](Binary function) { return guarded(std::bind_front(combine, function)); };
  const auto reducing = [](Binary function) { return guarded(std::bind_front(reduce, function)); };
  return {
      .table = {{Code::SHAPE, guarded(sizes)},
                {Code::CAST, guarded(cast)},
                {Code::ADD, combining(kSum)},
                {Code::SUB, combining(kDifference)},
                {Code::MUL, combining(kProduct)},
                {Code::DIV, combining(quotient)},
                {Code::FLOOR_DIV, combining(quotient)},
                {Code::MINIMUM, combining(lesser)},
                {Code::MAXIMUM, combining(greater)},
                {Code::LESS, combining(is_less)},
                {Code::GREATER, combining(is_greater)},
                {Code::EQUAL, combining(is_equal)},
                {Code::SUM, reducing(kSum)},
                {Code::REDUCE_PROD, reducing(kProduct)},
                {Code::REDUCE_MIN, reducing(lesser)},
                {Code::REDUCE_MAX, reducing(greater)}},
      .fallback = guarded([](const Node& node, const Operands& operands) {
        const Operator* definition = find_definition(node.opcode);
        const bool moves = definition && definition->kernel && definition->quantization == Role::kMovesValues;
        return moves ? move_bounds(node, operands) : Results();
      }),
      .source = without_producer,
  };
}

// Entries that stop the walk: at tensors that are not followed, and at those too far back.
Evaluator<Bounds>::Values frontier_of(const Value& wanted) {
  Evaluator<Bounds>::Values frontier;
  std::vector<const Value*> reached{&wanted};
  std::unordered_set<const Value*> seen{&wanted};
  for (size_t i = 0; i < reached.size(); ++i) {
    const Node* producer = reached[i]->producer();
    if (!producer || !is_followed(*reached[i]) ||
        reached.size() + producer->operands().size() > kMostValues) {
      frontier[reached[i]] = without_producer(*reached[i]);
      continue;
    }
    for (const Value* operand : producer->operands()) {
      if (operand && seen.insert(operand).second) reached.push_back(operand);
    }
  }
  return frontier;
}

}  // namespace

std::vector<Bound> bounds_of(const Value& value) {
  static const Evaluator<Bounds>::Handlers kHandlers = handlers();
  Evaluator<Bounds>::Values known = frontier_of(value);
  return Evaluator<Bounds>(kHandlers, known).evaluate(value);
}

}  // namespace circlet
