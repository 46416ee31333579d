#pragma once

#include "ir/graph.h"
#include "quantize/grid.h"

// A mask is a huge negative number that takes an element out of a Softmax or a max pool. No grid can hold
// it beside the other values, and none has to: a modest number has the same effect.
namespace circlet {

// Whether the operand is in effect masked where it is hugely negative, given that the node's result is.
bool passes_masks(const Node& node, int position);
// The node that masks are for.
bool absorbs_masks(const Node& node);

// By value id: whether all that reads the value leads to such a node.
std::vector<bool> maskable_values(const Graph& graph);

// The range of values that may be masked, without the masks. Very negative values count as masks only if
// there is a wide gap between them and the rest.
Range range_without_masks(std::span<const float> values, Range whole);

}  // namespace circlet
