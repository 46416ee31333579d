#pragma once

#include "ir/graph.h"

namespace circlet {

// What a graph declares, kept aside while rules work with the truth:
// - Inference may know an output's shape better, but the interface must not change.
// - A tensor that an operator updates in place counts as a variable, even if it is a constant or an input.
class Declarations {
 public:
  explicit Declarations(Graph& graph);
  void restore() const;

 private:
  struct Output {
    Shape shape;
    Shape stored_shape;
  };

  Graph* graph_;
  std::vector<Output> outputs_;
  std::vector<Value*> undeclared_state_;
};

}  // namespace circlet
