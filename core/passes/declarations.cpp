#include "passes/declarations.h"

#include "ir/operator.h"

namespace circlet {

Declarations::Declarations(Graph& graph) : graph_(&graph) {
  for (const Value* output : graph.outputs()) outputs_.push_back({output->shape(), output->stored.shape});
  for (const Node& node : graph.nodes()) {
    const Operator* definition = find_definition(node.opcode);
    for (int i = 0; definition && i < std::ssize(definition->operands); ++i) {
      Value* operand = node.operand(i);
      if (!operand || operand->is_variable || definition->operands[i].kind != Operand::Kind::kState) continue;
      operand->is_variable = true;
      undeclared_state_.push_back(operand);
    }
  }
}

void Declarations::restore() const {
  for (Value* state : undeclared_state_) state->is_variable = false;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Value& output = *graph_->outputs()[i];
    if (!output.producer()) continue;
    output.type.shape = outputs_[i].shape;
    output.stored.shape = outputs_[i].stored_shape;
  }
}

}  // namespace circlet
