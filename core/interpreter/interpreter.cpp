#include "interpreter/interpreter.h"

#include <set>

#include "interpreter/plan.h"
#include "support/text.h"

namespace circlet {
namespace {

Program whole_graph(const Graph& graph, std::vector<ExecutionObserver*> observers) {
  Program program{{},
                  {graph.inputs().begin(), graph.inputs().end()},
                  {graph.outputs().begin(), graph.outputs().end()},
                  std::move(observers)};
  for (const Node& node : graph.nodes()) program.nodes.push_back(&node);
  return program;
}

// Names the first operator of each kind that has no kernel, in the program or a subgraph that it calls.
void require_kernels(const Module& module, const Program& program) {
  std::vector<std::pair<const Node*, int64_t>> pending;
  for (const Node* node : program.nodes) pending.emplace_back(node, 0);
  std::set<int64_t> called;
  std::set<std::string> kinds;
  std::vector<std::string> offenders;
  for (size_t i = 0; i < pending.size(); ++i) {
    const auto [node, graph] = pending[i];
    if (!can_run(*node) && kinds.insert(node->opcode.name()).second) {
      offenders.push_back(describe(*node) + (graph > 0 ? formatted(" in subgraph {}", graph) : ""));
    }
    for (const int64_t callee : node->options.subgraphs()) {
      if (!called.insert(callee).second) continue;
      for (const Node& inner : module.graphs.at(callee).nodes()) pending.emplace_back(&inner, callee);
    }
  }
  require(offenders.empty(), "Circlet has no kernel for {}; cut the model around it with `circlet extract`",
          join(offenders));
}

void check_inputs(const Program& program, std::span<const Tensor> inputs, bool sizes_may_differ) {
  require(inputs.size() == program.inputs.size(), "the model takes {} inputs, but got {}",
          program.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& wanted = *program.inputs[i];
    const Type& given = inputs[i].type;
    if (given.element != wanted.type.element ||
        !(sizes_may_differ || given.shape.agrees_with(wanted.shape()))) {
      fail("input {} takes {}, but got {}", quote(wanted.name), to_string(wanted.type), to_string(given));
    }
    if (bits_of(given.element) > 0) inputs[i].checked();
  }
}

std::vector<Tensor> copies_of(const std::vector<const Slot*>& slots) {
  std::vector<Tensor> tensors;
  for (const Slot* slot : slots) tensors.push_back(slot->copy());
  return tensors;
}

}  // namespace

// A program with its state and its latest plan.
class Interpreter::Routine {
 public:
  explicit Routine(Program program) : program(std::move(program)) {}

  const std::vector<const Slot*>& run(std::span<const Tensor> inputs, Runtime& runtime) {
    if (!plan_ || !plan_->fits(inputs)) plan_.emplace(program, inputs, state_, runtime);
    plan_->run(inputs);
    return plan_->outputs();
  }

  void reset_state() {
    for (auto& [value, slot] : state_) slot.assign(first_state(*value));
  }

  const Program program;

 private:
  StateSlots state_;
  std::optional<Plan> plan_;
};

Interpreter::Interpreter(const Module& module, std::vector<ExecutionObserver*> observers)
    : module_(module),
      observers_(std::move(observers)),
      entry_(std::make_unique<Routine>(whole_graph(module.main(), observers_))) {
  require_kernels(module, entry_->program);
}

Interpreter::Interpreter(const Module& module, const Region& region,
                         std::vector<ExecutionObserver*> observers)
    : module_(module),
      observers_(std::move(observers)),
      entry_(
          std::make_unique<Routine>(Program{nodes_of(region), region.inputs, region.outputs, observers_})) {
  require_kernels(module, entry_->program);
}

Interpreter::~Interpreter() = default;

const std::vector<const Slot*>& Interpreter::run_in_place(std::span<const Tensor> inputs) {
  // A file may declare stale shapes for inner tensors, from which a region starts.
  const bool starts_inside = !std::ranges::all_of(entry_->program.inputs, &Value::is_input);
  check_inputs(entry_->program, inputs, /*sizes_may_differ=*/starts_inside);
  return entry_->run(inputs, *this);
}

std::vector<Tensor> Interpreter::run(std::span<const Tensor> inputs) {
  return copies_of(run_in_place(inputs));
}

void Interpreter::reset_state() {
  resources.clear();
  entry_->reset_state();
  for (const auto& [index, routine] : subgraphs_) routine->reset_state();
}

Interpreter::Routine& Interpreter::subgraph(int index) {
  std::unique_ptr<Routine>& routine = subgraphs_[index];
  if (!routine) routine = std::make_unique<Routine>(whole_graph(module_.graphs.at(index), observers_));
  return *routine;
}

std::vector<Tensor> Interpreter::run_subgraph(int index, std::span<const Tensor> inputs) {
  return in_context([&] { return formatted("subgraph {}", index); },
                    [&] {
                      // A loop may grow its values past the sizes that its body declares.
                      check_inputs(subgraph(index).program, inputs, /*sizes_may_differ=*/true);
                      return copies_of(subgraph(index).run(inputs, *this));
                    });
}

bool can_run(const Node& node) {
  const Operator* definition = find_definition(node.opcode);
  return definition && definition->kernel;
}

}  // namespace circlet
