#pragma once

#include "ir/graph.h"

namespace circlet {

// Adds nodes to a graph and infers the types of their results:
//   Value* y = build.add({Code::SOFTMAX, {{"beta", 2.0}}}, {x});
class Builder {
 public:
  // New nodes go before `next`, or last. New values are named "<prefix>/<operator>".
  explicit Builder(Graph& graph, std::string prefix = "", Node* next = nullptr)
      : graph_(graph), prefix_(std::move(prefix)), next_(next) {}

  Graph& graph() const { return graph_; }

  Value* constant(Tensor tensor, std::string_view name = "const");
  // A float32 scalar.
  Value* real(float value) { return constant(Tensor::scalar(value)); }
  // An int32 scalar.
  Value* integer(int value) { return constant(Tensor::scalar(value)); }
  // An int32 vector: a shape, axes, a permutation.
  Value* integers(const std::vector<int>& values) { return constant(Tensor::list(values)); }

  // Fails, leaving the graph as it was, if the operands do not fit or the types cannot be inferred.
  Node& add_node(Operation operation, const std::vector<Value*>& operands);
  // The same, for the first result.
  Value* add(Operation operation, const std::vector<Value*>& operands);
  // With a result of the given type, where inference cannot know it: Quantize, a custom operator.
  Value* add(Operation operation, const std::vector<Value*>& operands, Type type);

  // At most one size may be kDynamic.
  Value* reshape(Value* input, const Shape& shape);
  Value* transpose(Value* input, const std::vector<int>& permutation);
  Value* cast(Value* input, Element element);

 private:
  std::string name_for(std::string_view what) const;

  Graph& graph_;
  std::string prefix_;
  Node* next_;
};

}  // namespace circlet
