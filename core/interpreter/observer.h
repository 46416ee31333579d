#pragma once

#include "ir/call.h"

namespace circlet {

// Watches a model run. Several observers are called in the order given; the bodies of If and While are
// reported between the two hooks of their operator. A slot's data is valid only during the call.
class ExecutionObserver {
 public:
  virtual ~ExecutionObserver() = default;

  // Asked while planning. What no observer wants may be fused away.
  virtual bool wants_tensor(const Value& /*value*/) const { return false; }
  virtual bool wants_operator(const Node& /*node*/) const { return false; }

  // For wanted inputs as a run starts, and for wanted results after `after_operator`. Never for constants.
  virtual void tensor_written(const Value& /*value*/, const Slot& /*slot*/) {}
  // The operands are readable.
  virtual void before_operator(const Call& /*call*/) {}
  // The operands and the results are readable.
  virtual void after_operator(const Call& /*call*/) {}

  // For profiles: after each step of the plan, wanted or not. A step may do the work of several operators.
  virtual void step_finished(const Call& /*call*/) {}
};

}  // namespace circlet
