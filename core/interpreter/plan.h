#pragma once

#include <deque>
#include <unordered_map>

#include "interpreter/observer.h"
#include "interpreter/step.h"
#include "kernels/buffer.h"

namespace circlet {

// What to run, and who watches.
struct Program {
  std::vector<const Node*> nodes;
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
  std::vector<ExecutionObserver*> observers;
};

// Variables, and constants that operators update in place. They outlast plans.
using StateSlots = std::unordered_map<const Value*, Slot>;

// A program made ready for inputs of certain shapes: constants folded, kernels prepared, one arena laid
// out. Steps whose sizes or parameters depend on data keep their results outside the arena.
class Plan {
 public:
  Plan(const Program& program, std::span<const Tensor> inputs, StateSlots& state, Runtime& runtime);

  bool fits(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs);
  const std::vector<const Slot*>& outputs() const { return outputs_; }

 private:
  // One observer's interest in one tensor.
  struct Watch {
    ExecutionObserver* observer;
    const Value* value;
    const Slot* slot;
  };

  struct Entry {
    Step step;
    bool is_folded = false;
    bool in_arena = false;
    std::vector<ExecutionObserver*> observers;
    std::vector<Watch> watches;
  };

  Slot& slot_to_read(const Value& value, bool is_updated);
  Slot& slot_to_write(const Value& value);
  void add_watches(const Value& value, std::vector<Watch>& watches);
  void add_step(const Node& node);
  void fuse();
  void prepare_steps();
  void lay_out_arena();
  static void run_entry(Entry& entry);

  const Program& program_;
  StateSlots& state_;
  Runtime& runtime_;
  std::unordered_map<const Value*, Slot> slots_;
  std::deque<Slot> discarded_;
  std::vector<Slot*> inputs_;
  std::vector<const Slot*> outputs_;
  std::vector<Watch> input_watches_;
  std::vector<Entry> entries_;
  kernels::Buffer arena_;
};

// What a variable, or a constant that is updated in place, holds before the first run.
Tensor first_state(const Value& value);

}  // namespace circlet
