#pragma once

#include <deque>

#include "ir/operator.h"

namespace circlet {

// A call on what the graph itself says: the declared types, and the data of constants.
class DeclaredCall {
 public:
  DeclaredCall(const Node& node, const std::vector<Value*>& operands);
  explicit DeclaredCall(const Node& node) : DeclaredCall(node, node.operands()) {}
  DeclaredCall(const DeclaredCall&) = delete;

  Call call;

 private:
  std::deque<Slot> slots_;
};

// Fails, naming the operator, if one lacks an operand that its definition needs, or has too many.
void require_all_operands(const Graph& graph);

// Checks the operands against the definition and applies its shape rule. Empty if an operand is unranked.
std::optional<std::vector<Shape>> infer_shapes(const Call& call);

// The same from what the graph says of a node's operands: their types, and the bounds of computed sizes.
std::optional<std::vector<Shape>> infer_shapes(const Node& node);

// The types that the operands imply for the results; empty if that cannot be told.
// A result that is encoded like an operand takes its per-tensor quantization too.
std::optional<std::vector<Type>> infer_types(const Operation& operation, const std::vector<Value*>& operands);

// Fills in the dynamic sizes that follow from the inputs and constants. With `replace`, the declared
// shapes of results are disregarded, as is needed once an input has another size.
// Fails, naming the operator, where operands do not fit.
void infer_shapes(Graph& graph, bool replace = false);

}  // namespace circlet
