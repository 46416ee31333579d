#include "ir/operator.h"

#include <algorithm>
#include <unordered_map>

namespace circlet {
namespace {

std::unordered_map<Opcode, const Operator*>& definitions() {
  static std::unordered_map<Opcode, const Operator*> by_opcode;
  return by_opcode;
}

}  // namespace

Operand operand::optional(Operand operand) {
  operand.is_optional = true;
  return operand;
}

Operand operand::many(Operand operand) {
  operand.repeats = true;
  return operand;
}

Operator::Enrolment::Enrolment(const Operator* definition) {
  require(definitions().emplace(definition->code, definition).second, "{} is defined twice",
          definition->code.name());
}

const Operand& Operator::operand_at(int position) const {
  if (position < std::ssize(operands)) return operands[position];
  require(!operands.empty() && operands.back().repeats, "it takes at most {} operands", operands.size());
  return operands.back();
}

int Operator::position_of(std::string_view name) const {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  if (found == operands.end()) fail("{} has no operand '{}'", code.name(), name);
  return static_cast<int>(found - operands.begin());
}

const Operator* find_definition(const Opcode& opcode) {
  const auto found = definitions().find(opcode);
  return found == definitions().end() ? nullptr : found->second;
}

const Operator& definition_of(const Operation& operation) {
  const Operator* definition = find_definition(operation.opcode);
  if (!definition) fail("Circlet can open and save {}, but not run it", operation.opcode.name());
  return *definition;
}

std::vector<const Operator*> all_definitions() {
  std::vector<const Operator*> all;
  for (const auto& [opcode, definition] : definitions()) all.push_back(definition);
  std::ranges::sort(all, {}, [](const Operator* definition) { return definition->code.name(); });
  return all;
}

bool has_effects(const Node& node) {
  const auto is_state = [](const Value* value) {
    return value && (value->is_variable || value->type.element == Element::RESOURCE);
  };
  const Operator* definition = find_definition(node.opcode);
  return (definition && definition->has_effects) || node.results().empty() ||
         std::ranges::any_of(node.operands(), is_state);
}

}  // namespace circlet
