#pragma once

#include "ir/graph.h"

namespace circlet {

// A layer as one matrix for each group of channels: y = W·p + b, where the patch p is in the filter's order.
struct WeightMatrix {
  explicit WeightMatrix(const Node& layer);

  int rows;
  int depth;
  int groups;
  bool is_depthwise;

  int group_rows() const { return rows / groups; }
};

// Looks through a Dequantize. Null unless the node is a layer whose weights are constant.
const Value* constant_weights(const Node& node);

// Layers that read the same patches of the same tensor, and so have one Hessian.
using Siblings = std::vector<const Node*>;
// All layers that have constant weights and an input that is not, in the order of execution.
std::vector<Siblings> sibling_layers(const Graph& graph);

}  // namespace circlet
