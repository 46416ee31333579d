#include "quantize/operands.h"

#include <algorithm>

#include "ir/inference.h"
#include "ops/activation.h"

namespace circlet {

bool is_activation(const Value& value) {
  return value.type.element == Element::FLOAT32 && (value.is_input() || value.producer());
}

Role role_of(const Node& node) {
  const Operator* definition = find_definition(node.opcode);
  return definition && !definition->takes_stored_types ? definition->quantization : Role::kStaysFloat;
}

bool shares_range(const Node& node) {
  if (node.activation() != Activation::NONE &&
      (node.code() == Code::CONCATENATION || !clamp_of(node.activation())))
    return false;
  return role_of(node) == Role::kSameRange || role_of(node) == Role::kMovesValues;
}

bool picks_elements(const Node& node) {
  return shares_range(node) && node.code() != Code::AVERAGE_POOL_2D && node.code() != Code::RESIZE_BILINEAR;
}

void require_fitting_operands(const Node& node) {
  if (!find_definition(node.opcode)) return;
  in_context([&] { return describe(node); },
             [&] {
               const std::optional<std::vector<Shape>> shapes = infer_shapes(DeclaredCall(node).call);
               require(!shapes || node.results().size() >= std::min<size_t>(shapes->size(), 1),
                       "it has no result");
             });
}

std::vector<int> data_positions(const Node& node) {
  std::vector<int> positions;
  const Operator* definition = find_definition(node.opcode);
  for (int i = 0; definition && i < std::ssize(node.operands()); ++i) {
    if (!node.operand(i) || node.operand(i)->type.element != Element::FLOAT32) continue;
    const Operand::Kind kind = definition->operand_at(i).kind;
    if (kind == Operand::Kind::kData || kind == Operand::Kind::kChannelValues) positions.push_back(i);
  }
  return positions;
}

std::vector<Value*> activation_operands(const Node& node) {
  std::vector<Value*> operands;
  for (const int position : data_positions(node)) {
    if (is_activation(*node.operand(position))) operands.push_back(node.operand(position));
  }
  return operands;
}

bool holds_weights(const Node& node) {
  constexpr int kLeastWeights = 1024;
  return std::ranges::any_of(node.operands(), [](const Value* operand) {
    return operand && operand->is_constant() && operand->type.element == Element::FLOAT32 &&
           operand->shape().count() >= kLeastWeights;
  });
}

bool has_one_reader(const Value& value) {
  const std::span<const Use> uses = value.uses();
  return !value.is_output() && !uses.empty() &&
         std::ranges::all_of(uses, [&](const Use& use) { return use.node == uses[0].node; });
}

}  // namespace circlet
