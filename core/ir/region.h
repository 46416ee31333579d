#pragma once

#include "ir/module.h"

namespace circlet {

// The part of one graph that computes `outputs` when `inputs` are given.
struct Region {
  int graph = 0;
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
};

// Its nodes, each after those it reads from, in time proportional to their number.
std::vector<const Node*> nodes_of(const Region& region);

// Removes the nodes that no output needs and that have no effects, and the values left unused.
void remove_dead_code(Graph& graph);

// The part of the main graph between the named tensors, as a model of its own. Without `inputs`, or
// beyond them, it has the model's own inputs that it needs; without `outputs`, the model's own outputs.
Module extract(const Module& module, const std::vector<std::string>& inputs,
               const std::vector<std::string>& outputs);

}  // namespace circlet
