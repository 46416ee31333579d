#pragma once

#include <memory>

#include "interpreter/observer.h"
#include "ir/region.h"

namespace circlet {

// Runs a model. The first run plans for its inputs' shapes, and later runs with those shapes reuse the
// plan. The module and the observers must outlive the interpreter, and the module must not change.
class Interpreter : private Runtime {
 public:
  // Both fail, listing them, if some operators cannot run.
  explicit Interpreter(const Module& module, std::vector<ExecutionObserver*> observers = {});
  // Runs only a part, from tensors supplied for its inputs.
  Interpreter(const Module& module, const Region& region, std::vector<ExecutionObserver*> observers = {});
  ~Interpreter() override;

  // Inputs have the element types of the model's own, and any sizes where those are dynamic.
  // The slots are valid until the next run. State lasts from one run to the next.
  const std::vector<const Slot*>& run_in_place(std::span<const Tensor> inputs);
  // The same, with outputs that stay valid.
  std::vector<Tensor> run(std::span<const Tensor> inputs);

  // Puts variables and resources back as they were before the first run.
  void reset_state();

 private:
  class Routine;

  Routine& subgraph(int index);
  std::vector<Tensor> run_subgraph(int index, std::span<const Tensor> inputs) override;

  const Module& module_;
  std::vector<ExecutionObserver*> observers_;
  std::unique_ptr<Routine> entry_;
  std::map<int, std::unique_ptr<Routine>> subgraphs_;
};

// Whether the operator has a kernel. Those of the subgraphs that it calls are not looked at.
bool can_run(const Node& node);

}  // namespace circlet
