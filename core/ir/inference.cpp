#include "ir/inference.h"

#include <algorithm>

#include "ir/bounds.h"
#include "ir/evaluator.h"
#include "support/checked.h"
#include "support/limits.h"

namespace circlet {
namespace {

void check_operands(const Operator& definition, const auto& operands) {
  for (int i = 0; i < std::ssize(operands) || i < std::ssize(definition.operands); ++i) {
    const Operand& operand = definition.operand_at(i);
    const bool is_given = i < std::ssize(operands) && operands[i];
    require(is_given || operand.is_optional, "the operand '{}' is missing", operand.name);
  }
}

Type encoding_of_first_data(const Operator& definition, const Call& call) {
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    if (!call.operands[i] || definition.operand_at(i).kind != Operand::Kind::kData) continue;
    const Type& type = call.operands[i]->type;
    const bool inherits = type.is_quantized() && type.quantization.scale.size() == 1;
    if (!inherits) return {.element = type.element, .domain = type.domain};
    return {type.element, {}, {type.quantization.scale, type.quantization.zero_point}, nullptr, type.domain};
  }
  return {};
}

// The size that −1 stands for in a reshape, if each unknown size is one of the input's own.
int remaining_size(const Value& input, const std::vector<Bound>& sizes) {
  Shape left = input.shape();
  Shape listed;
  for (const Bound& size : sizes) {
    if (size.size_of == &input && left[size.axis] == kDynamic) {
      left[size.axis] = 1;
    } else if (!size.is_exact() || size.min == 0 || !std::in_range<int>(size.min)) {
      return kDynamic;
    } else if (size.min > 0) {
      listed.push_back(static_cast<int>(size.min));
    }
  }
  const bool divides = left.is_static() && left.count() % listed.count() == 0;
  return divides ? checked_int(left.count() / listed.count()) : kDynamic;
}

// Where an operand lists the sizes of the result, each one that is certain holds.
void take_listed_sizes(const Call& call, const std::vector<Value*>& operands, const std::vector<Bound>& sizes,
                       Shape& shape) {
  for (int axis = 0; sizes.size() == shape.size() && axis < shape.rank(); ++axis) {
    if (shape[axis] != kDynamic || !sizes[axis].is_exact()) continue;
    if (sizes[axis].min > 0) shape[axis] = checked_int(sizes[axis].min);
    if (sizes[axis].min == -1 && call.node->code() == Code::RESHAPE)
      shape[axis] = remaining_size(*operands[0], sizes);
  }
}

// Applies the shape rule and, if that leaves sizes open, once more with what the bounds of parameters tell.
std::optional<std::vector<Shape>> settle_shapes(const Call& call, const std::vector<Value*>& operands) {
  std::optional<std::vector<Shape>> shapes = infer_shapes(call);
  if (!shapes || std::ranges::all_of(*shapes, &Shape::is_static)) return shapes;

  std::vector<Bound> listed_sizes;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Operand& operand = definition_of(*call.node).operand_at(i);
    if (!operands[i] || !operands[i]->producer() || operand.kind != Operand::Kind::kParameter) continue;
    const std::vector<Bound> bounds = bounds_of(*operands[i]);
    if (operand.name == "shape" || operand.name == "output_shape") listed_sizes = bounds;
    if (bounds.empty() || !std::ranges::all_of(bounds, &Bound::is_exact)) continue;
    std::vector<int64_t> integers;
    for (const Bound& bound : bounds) integers.push_back(bound.min);
    *call.operands[i] = Slot::of(Tensor::from_integers(operands[i]->type, integers));
  }
  shapes = infer_shapes(call);
  if (!listed_sizes.empty()) take_listed_sizes(call, operands, listed_sizes, shapes->front());
  return shapes;
}

}  // namespace

DeclaredCall::DeclaredCall(const Node& node, const std::vector<Value*>& operands) : call{&node} {
  for (const Value* value : operands) {
    if (value) {
      // Only parameters decide shapes, and those are never sparse; so sparse weights stay undecoded.
      const bool readable = value->is_constant() && !value->type.sparsity;
      slots_.push_back(readable ? Slot::of(value->constant()) : Slot());
      if (!readable) slots_.back().type = value->type;
    }
    call.operands.push_back(value ? &slots_.back() : nullptr);
  }
}

void require_all_operands(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (const Operator* definition = find_definition(node.opcode))
      in_context([&] { return describe(node); }, [&] { check_operands(*definition, node.operands()); });
  }
}

std::optional<std::vector<Shape>> infer_shapes(const Call& call) {
  const Operator& definition = definition_of(*call.node);
  check_operands(definition, call.operands);
  const auto is_unranked = [](const Slot* slot) { return slot && !slot->shape().is_ranked(); };
  if (std::ranges::any_of(call.operands, is_unranked)) return std::nullopt;

  std::vector<Shape> shapes = definition.shape(call);
  for (const Shape& shape : shapes) {
    if (shape.rank() > limits::kRank ||
        std::ranges::any_of(shape, [](int size) { return size < kDynamic; })) {
      fail("the result would have the shape {}", to_string(shape));
    }
  }
  return shapes;
}

std::optional<std::vector<Shape>> infer_shapes(const Node& node) {
  return settle_shapes(DeclaredCall(node).call, node.operands());
}

std::optional<std::vector<Type>> infer_types(const Operation& operation,
                                             const std::vector<Value*>& operands) {
  const Operator* definition = find_definition(operation.opcode);
  if (!definition) return std::nullopt;
  const Node unattached(operation);
  const DeclaredCall declared(unattached, operands);
  const std::optional<std::vector<Shape>> shapes = settle_shapes(declared.call, operands);
  if (!shapes) return std::nullopt;

  const Type inherited = encoding_of_first_data(*definition, declared.call);
  std::vector<Type> types;
  for (const Shape& shape : *shapes) {
    const int index = static_cast<int>(types.size());
    const Element element =
        definition->element ? definition->element(declared.call, index) : inherited.element;
    types.push_back((element == inherited.element ? inherited : Type{element}).with_shape(shape));
    if (definition->domain) types.back().domain = *definition->domain;
  }
  return types;
}

void infer_shapes(Graph& graph, bool replace) {
  const auto apply_rule = [&](const Node& node, const std::vector<const Shape*>& operands) {
    std::vector<Shape> shapes;
    for (const Value* result : node.results()) shapes.push_back(result->shape());
    if (!find_definition(node.opcode)) return shapes;

    const DeclaredCall declared(node);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]) declared.call.operands[i]->type.shape = *operands[i];
    }
    in_context([&] { return describe(node); },
               [&] {
                 const std::vector<Shape> inferred =
                     settle_shapes(declared.call, node.operands()).value_or(shapes);
                 require(inferred.size() == shapes.size(), "it has {} results, not {}", inferred.size(),
                         shapes.size());
                 for (size_t i = 0; i < shapes.size(); ++i) {
                   // A file's static sizes may be stale, so the rule has the last word.
                   const bool keep = !replace && inferred[i].agrees_with(shapes[i]);
                   shapes[i] = keep ? inferred[i].refined_by(shapes[i]) : inferred[i];
                 }
               });
    return shapes;
  };

  Evaluator<Shape>::Values shapes;
  Evaluator<Shape> evaluator({.universal = apply_rule, .source = &Value::shape}, shapes);
  for (Node& node : graph.nodes()) {
    for (Value* result : node.results()) result->type.shape = evaluator.evaluate(*result);
  }
}

}  // namespace circlet
