#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/graph.h"

namespace circlet {

// Computes a V for a value on demand: its shape, its contents, a bound. V{} means "unknown".
// The stack is explicit, so a graph may be of any depth, and a node's handler runs at most once.
template <class V>
class Evaluator {
 public:
  // Entries that the caller puts in stop the walk there. Edits to the graph do not invalidate them.
  using Values = std::unordered_map<const Value*, V>;
  // One V an operand (null where omitted) gives one V a result.
  using Handler = std::function<std::vector<V>(const Node&, const std::vector<const V*>&)>;

  struct Handlers {
    std::unordered_map<Opcode, Handler> table;
    Handler fallback;   // For operators that the table lacks. With none, their operands are not visited.
    Handler universal;  // Overrides both.
    std::function<V(const Value&)> source;  // For values without a producer.
  };

  Evaluator(Handlers handlers, Values& values) : handlers_(std::move(handlers)), values_(values) {}

  const V& evaluate(const Value& wanted) {
    std::vector<Visit> stack{{&wanted}};
    std::unordered_set<const Node*> waiting;
    while (!stack.empty()) {
      const auto [value, handler] = stack.back();
      stack.pop_back();
      if (handler) {
        execute(*value->producer(), *handler);
      } else if (!values_.contains(value)) {
        request(*value, stack, waiting);
      }
    }
    return values_.at(&wanted);
  }

 private:
  // A request for a value or, once it has a handler, the execution of its producer.
  struct Visit {
    const Value* value;
    const Handler* handler = nullptr;
  };

  const Handler* handler_for(const Node& node) const {
    if (handlers_.universal) return &handlers_.universal;
    if (const auto found = handlers_.table.find(node.opcode); found != handlers_.table.end())
      return &found->second;
    return handlers_.fallback ? &handlers_.fallback : nullptr;
  }

  void request(const Value& value, std::vector<Visit>& stack, std::unordered_set<const Node*>& waiting) {
    const Node* node = value.producer();
    if (!node) {
      values_.emplace(&value, handlers_.source ? handlers_.source(value) : V{});
    } else if (const Handler* handler = handler_for(*node)) {
      if (!waiting.insert(node).second) fail("{} depends on its own result", describe(*node));
      stack.push_back({&value, handler});
      for (const Value* operand : node->operands()) {
        if (operand) stack.push_back({operand});
      }
    } else {
      for (const Value* result : node->results()) values_.try_emplace(result);
    }
  }

  void execute(const Node& node, const Handler& handler) {
    std::vector<const V*> operands;
    for (const Value* operand : node.operands()) operands.push_back(operand ? &values_.at(operand) : nullptr);
    std::vector<V> results = handler(node, operands);
    if (results.size() != node.results().size()) {
      fail("{}: {} results were computed for {}", describe(node), results.size(), node.results().size());
    }
    for (size_t i = 0; i < results.size(); ++i) values_.try_emplace(node.results()[i], std::move(results[i]));
  }

  Handlers handlers_;
  Values& values_;
};

}  // namespace circlet
