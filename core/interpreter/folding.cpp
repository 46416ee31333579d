#include "interpreter/folding.h"

#include <deque>

#include "interpreter/interpreter.h"
#include "interpreter/step.h"

namespace circlet {
namespace {

using Folded = std::optional<Tensor>;

// A step with slots of its own. An operand without a tensor has only its declared type.
class LoneStep {
 public:
  LoneStep(const Node& node, const std::vector<const Tensor*>& operands) : step({&node}) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const Value* value = node.operands()[i];
      Slot* slot = operands[i] ? &slots_.emplace_back(Slot::of(*operands[i]))
                   : value     ? add_slot(*value)
                               : nullptr;
      step.call.operands.push_back(slot);
    }
    for (const Value* result : node.results()) step.call.results.push_back(add_slot(*result));
    step.infer();
  }

  std::vector<Tensor> run() {
    step.run();
    std::vector<Tensor> results;
    for (const Slot* result : step.call.results) results.push_back(result->copy());
    return results;
  }

  Step step;

 private:
  Slot* add_slot(const Value& value) {
    Slot& slot = slots_.emplace_back();
    slot.type = value.type;
    slot.type.sparsity = nullptr;
    return &slot;
  }

  std::deque<Slot> slots_;
};

std::vector<Folded> fold_node(const Node& node, const std::vector<const Folded*>& operands) {
  std::vector<Folded> unknown(node.results().size());
  if (!can_run(node) || has_effects(node)) return unknown;
  std::vector<const Tensor*> tensors;
  for (const Folded* operand : operands) {
    if (operand && !*operand && !definition_of(node).reads_only_shapes) return unknown;
    tensors.push_back(operand && *operand ? &**operand : nullptr);
  }
  try {
    LoneStep lone(node, tensors);
    if (!lone.step.is_constant()) return unknown;
    const std::vector<Tensor> results = lone.run();
    return {results.begin(), results.end()};
  } catch (const Error&) {
    return unknown;  // The operator stays, and reports its fault if the model is run.
  }
}

}  // namespace

std::vector<Tensor> run_operator(const Node& node, const std::vector<const Tensor*>& operands) {
  return in_context([&] { return describe(node); },
                    [&] {
                      require(can_run(node) && !has_effects(node), "it cannot run on its own");
                      return LoneStep(node, operands).run();
                    });
}

ConstantFolder::ConstantFolder()
    : evaluator_(
          {.universal = fold_node,
           .source =
               [](const Value& value) { return value.is_constant() ? Folded(value.constant()) : Folded(); }},
          values_) {}

}  // namespace circlet
