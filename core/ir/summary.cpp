#include "ir/summary.h"

#include <algorithm>
#include <set>

#include "ir/inference.h"
#include "support/checked.h"

namespace circlet {

int64_t activation_bytes(const Value& value) {
  if (value.data && !value.is_variable) return 0;
  return divide_up(checked_multiply(value.shape().settled().count(), bits_of(value.type.element)), 8);
}

int64_t multiply_adds(const Node& node) {
  const Operator* definition = find_definition(node.opcode);
  if (!definition || !definition->multiply_adds) return 0;
  DeclaredCall declared(node);
  std::deque<Slot> results;
  for (const Value* result : node.results()) {
    declared.call.results.push_back(&results.emplace_back());
    results.back().type = result->type.with_shape(result->shape().settled());
  }
  for (Slot* operand : declared.call.operands) {
    if (operand) operand->type.shape = operand->shape().settled();
  }
  try {
    return definition->multiply_adds(declared.call);
  } catch (const Error&) {
    return 0;  // A faulty operator must not keep its model from being inspected.
  }
}

int64_t peak_activation_bytes(const Graph& graph) {
  std::vector<size_t> unread_uses(graph.value_id_limit());
  int64_t live = 0;
  for (const Value& value : graph.values()) {
    const bool stays = value.is_output() || value.is_variable;
    unread_uses[value.id()] = value.uses().size() + (stays ? 1 : 0);
    if (value.is_input() || value.is_variable) live += activation_bytes(value);
  }
  int64_t peak = live;
  for (const Node& node : graph.nodes()) {
    for (const Value* result : node.results()) live += activation_bytes(*result);
    peak = std::max(peak, live);
    for (const Value* operand : node.operands()) {
      const bool was_counted = operand && (operand->producer() || operand->is_input());
      if (was_counted && --unread_uses[operand->id()] == 0) live -= activation_bytes(*operand);
    }
    for (const Value* result : node.results()) {
      if (!result->is_read()) live -= activation_bytes(*result);
    }
  }
  return peak;
}

Summary summarize(const Module& module) {
  Summary summary{.peak_activation_bytes = peak_activation_bytes(module.main())};
  std::set<const uint8_t*> counted;
  const auto count_data = [&](const Bytes& data) {
    if (counted.insert(data.data()).second) summary.weight_bytes += static_cast<int64_t>(data.size());
  };
  for (const Graph& graph : module.graphs) {
    for (const Node& node : graph.nodes()) {
      ++summary.operator_counts[node.opcode.name()];
      summary.multiply_adds += multiply_adds(node);
    }
    for (const Value& value : graph.values()) {
      if (value.data) count_data(*value.data);
      if (const auto& blocks = value.type.quantization.blocks) count_data(blocks->scales.tensor.data);
    }
  }
  return summary;
}

}  // namespace circlet
