#include "passes/guards.h"

#include <algorithm>

#include "ir/operator.h"
#include "passes/activations.h"

namespace circlet {
namespace {

bool is_labelled(const Node& node, const Match& match, const std::vector<std::string_view>& labels) {
  return std::ranges::any_of(
      labels, [&](std::string_view label) { return match[label] && match[label]->producer() == &node; });
}

bool is_read_outside(const Node& node, const Match& match) {
  const auto is_outside = [&](const Use& use) { return !std::ranges::contains(match.nodes(), use.node); };
  return std::ranges::any_of(
      node.results(), [&](const Value* result) { return std::ranges::any_of(result->uses(), is_outside); });
}

// The −1 of a Reshape tells nothing about a tensor that is empty whatever its dynamic sizes are.
bool has_unsound_shape(const Node& node) {
  const auto is_unsound = [](const Value* value) {
    if (!value || value->shape().is_static()) return false;
    return !value->shape().is_ranked() || std::ranges::contains(value->shape(), 0);
  };
  return std::ranges::any_of(node.operands(), is_unsound) || std::ranges::any_of(node.results(), is_unsound);
}

// Shapes, axes and indices are integers whatever the data is.
bool is_plain(const Type& type) {
  const bool counts = type.element == Element::INT32 || type.element == Element::INT64;
  return !type.sparsity && (type.element == Element::FLOAT32 || (counts && !type.is_quantized()));
}

std::string_view objection_to_floats(const Node& node, const Match& match) {
  if (node.result().type.element != Element::FLOAT32) return "does not give float32";
  for (const Value* operand : node.operands()) {
    if (std::ranges::contains(match.constants(), operand) && !is_plain(operand->type))
      return "has a constant that is not dense float32";
  }
  const bool shuffled = node.code() == Code::FULLY_CONNECTED && node.options.integer("weights_format") != 0;
  return shuffled ? "has shuffled weights" : "";
}

std::string_view objection_to_grids(const Node& node, const Type& type) {
  const Quantization& grid = type.quantization;
  if (grid.is_per_channel() || grid.blocks || grid.mx_axis) return "is quantized along an axis";
  const Operator* definition = find_definition(node.opcode);
  if (!definition) return "is not known";
  bool same =
      std::ranges::all_of(node.results(), [&](Value* result) { return result->type.same_encoding(type); });
  for (int i = 0; i < std::ssize(node.operands()); ++i) {
    const Value* operand = node.operand(i);
    if (operand && definition->operand_at(i).kind == Operand::Kind::kData)
      same = same && operand->type.same_encoding(type) && !operand->type.sparsity;
  }
  return same ? "" : "changes the type or the quantization";
}

std::string_view objection_to_node(const Node& node, const Match& match, const Rule& rule) {
  if (&node == &match.root()) {
    const bool can_reapply = node.activation() == Activation::NONE || is_clamp(node.activation());
    if (!can_reapply && !rule.keeps_activation) return "has a fused activation that runtimes disagree on";
  } else {
    if (node.activation() != Activation::NONE && !is_labelled(node, match, rule.may_be_activated))
      return "has a fused activation";
    if (!is_labelled(node, match, rule.may_be_shared)) {
      if (std::ranges::any_of(node.results(), &Value::is_output)) return "gives an output of the graph";
      if (is_read_outside(node, match)) return "is also read by another operator";
    }
  }
  if (!rule.may_have_effects && has_effects(node)) return "uses state or subgraphs";
  if (std::ranges::any_of(node.results(), &Value::is_variable))
    return "gives a tensor that is updated in place";
  if (has_unsound_shape(node)) return "has a tensor of unknown rank, or one that is both dynamic and empty";
  if (rule.tensors == Tensors::kFloat) return objection_to_floats(node, match);
  return rule.tensors == Tensors::kOneGrid ? objection_to_grids(node, match.type()) : "";
}

}  // namespace

std::optional<Objection> objection_to(const Match& match, const Rule& rule) {
  for (const Node* node : match.nodes()) {
    if (const std::string_view reason = objection_to_node(*node, match, rule); !reason.empty())
      return Objection{node, reason};
  }
  return std::nullopt;
}

}  // namespace circlet
