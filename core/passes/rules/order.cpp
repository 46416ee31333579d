// An order of operators that needs less memory. Two heuristics propose one, and the best is kept.
#include <algorithm>
#include <set>

#include "ir/operator.h"
#include "ir/summary.h"
#include "passes/pass.h"

namespace circlet {
namespace {

using Order = std::vector<Node*>;

int64_t result_bytes(const Node& node) {
  int64_t bytes = 0;
  for (const Value* result : node.results()) bytes += activation_bytes(*result);
  return bytes;
}

// By node id: the operators that must run before it. Those with effects keep their order among themselves.
std::vector<Order> prerequisites(Graph& graph) {
  std::vector<Order> before(graph.node_id_limit());
  Node* last_effect = nullptr;
  for (Node& node : graph.nodes()) {
    for (const Value* operand : node.operands()) {
      if (operand && operand->producer()) before[node.id()].push_back(operand->producer());
    }
    const bool is_pinned = has_effects(node) || !find_definition(node.opcode);
    if (is_pinned && last_effect) before[node.id()].push_back(last_effect);
    if (is_pinned) last_effect = &node;
  }
  return before;
}

// After Sethi and Ullman: first the operand whose computation needs the most beyond its own result.
Order depth_first(const Order& nodes, std::vector<Order> before) {
  std::vector<int64_t> need(before.size());
  for (const Node* node : nodes) {
    Order& sources = before[node->id()];
    std::ranges::stable_sort(sources, {},
                             [&](const Node* source) { return result_bytes(*source) - need[source->id()]; });
    int64_t held = 0;
    for (const Node* source : sources) {
      need[node->id()] = std::max(need[node->id()], held + need[source->id()]);
      held += result_bytes(*source);
    }
    need[node->id()] = std::max(need[node->id()], held + result_bytes(*node));
  }

  Order order;
  std::vector<size_t> visits(before.size());
  for (Node* sink : nodes) {
    if (std::ranges::any_of(sink->results(), [](const Value* result) { return !result->uses().empty(); }))
      continue;
    for (Order stack{sink}; !stack.empty();) {
      Node* node = stack.back();
      const Order& sources = before[node->id()];
      const size_t visit = visits[node->id()]++;
      if (visit == sources.size()) order.push_back(node);
      visit < sources.size() ? stack.push_back(sources[visit]) : stack.pop_back();
    }
  }
  return order;
}

// Always the ready operator that adds the fewest bytes, or frees the most.
class GreedyOrder {
 public:
  GreedyOrder(const Graph& graph, const Order& nodes, const std::vector<Order>& before)
      : tasks_(before.size()), unread_(graph.value_id_limit()) {
    for (const Value& value : graph.values()) unread_[value.id()] = value.uses().size();
    for (Node* node : nodes) {
      tasks_[node->id()] = {node, result_bytes(*node), before[node->id()].size()};
      for (const Node* source : before[node->id()]) tasks_[source->id()].followers.push_back(node);
    }
    for (const Value& value : graph.values()) credit_last_reader(value);
    for (const Node* node : nodes) offer(*node);
    while (!ready_.empty()) run(*tasks_[ready_.extract(ready_.begin()).value().second].node);
  }

  Order order;

 private:
  struct Task {
    Node* node = nullptr;
    int64_t growth = 0;
    size_t waits_for = 0;
    bool has_run = false;
    Order followers;
  };

  void offer(const Node& node) {
    if (tasks_[node.id()].waits_for == 0) ready_.emplace(tasks_[node.id()].growth, node.id());
  }

  void credit_last_reader(const Value& value) {
    if (unread_[value.id()] != 1 || value.is_output() || value.data || value.is_variable) return;
    for (const Use& use : value.uses()) {
      Task& task = tasks_[use.node->id()];
      if (task.has_run) continue;
      const bool was_ready = ready_.erase({task.growth, use.node->id()}) > 0;
      task.growth -= activation_bytes(value);
      if (was_ready) offer(*use.node);
    }
  }

  void run(Node& node) {
    order.push_back(&node);
    tasks_[node.id()].has_run = true;
    for (const Value* operand : node.operands()) {
      if (operand && --unread_[operand->id()] == 1) credit_last_reader(*operand);
    }
    for (const Node* follower : tasks_[node.id()].followers) {
      --tasks_[follower->id()].waits_for;
      offer(*follower);
    }
  }

  std::vector<Task> tasks_;
  std::vector<size_t> unread_;
  std::set<std::pair<int64_t, int>> ready_;
};

void reorder(Transformation& pass, Graph& graph) {
  const auto arrange = [&](const Order& order) {
    for (Node* node : order) graph.move_node(*node, nullptr);
    return peak_activation_bytes(graph);
  };
  Order old;
  for (Node& node : graph.nodes()) old.push_back(&node);
  const std::vector<Order> before = prerequisites(graph);
  const std::array orders{old, depth_first(old, before), GreedyOrder(graph, old, before).order};
  const auto best = std::ranges::min_element(orders, {}, arrange);
  arrange(*best);
  if (best != orders.begin()) ++pass.edits;
}

const Pass kReorder{.name = "reorder_for_memory",
                    .summary = "Runs the operators in an order that lowers the peak memory for activations.",
                    .level = 2,
                    .transform = reorder,
                    .phase = Phase::kStore};

}  // namespace
}  // namespace circlet
