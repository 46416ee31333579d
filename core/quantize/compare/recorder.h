#pragma once

#include <unordered_map>

#include "interpreter/interpreter.h"

namespace circlet {

// Runs a model, and keeps its outputs and some other tensors until the next run.
class Recorder : private ExecutionObserver {
 public:
  Recorder(const Module& module, std::span<const Value* const> wanted);

  // From the first state. Inputs are converted to the model's own types.
  void run(std::span<const Tensor> inputs);
  const Tensor& operator[](const Value* value) const { return tensors_.at(value); }

 private:
  bool wants_tensor(const Value& value) const override { return tensors_.contains(&value); }
  void tensor_written(const Value& value, const Slot& slot) override { tensors_[&value] = slot.copy(); }

  const Graph& graph_;
  std::unordered_map<const Value*, Tensor> tensors_;
  Interpreter interpreter_;
};

// The same numbers, encoded like `value`.
Tensor encoded_like(const Value& value, const Tensor& tensor);

}  // namespace circlet
