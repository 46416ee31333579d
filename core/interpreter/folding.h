#pragma once

#include "ir/evaluator.h"

namespace circlet {

// Runs one node on the given operands (null where omitted), with the interpreter's own kernels.
std::vector<Tensor> run_operator(const Node& node, const std::vector<const Tensor*>& operands);

// Computes the values that are the same in every run: those made from constants and static shapes.
class ConstantFolder {
 public:
  ConstantFolder();
  ConstantFolder(const ConstantFolder&) = delete;

  // Empty if the value depends on an input, on state, or on an operator that cannot run or fails.
  const std::optional<Tensor>& value_of(const Value& value) { return evaluator_.evaluate(value); }

 private:
  Evaluator<std::optional<Tensor>>::Values values_;
  Evaluator<std::optional<Tensor>> evaluator_;
};

}  // namespace circlet
