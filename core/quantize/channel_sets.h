#pragma once

#include "ir/graph.h"

namespace circlet {

// Tensors whose channels (the last axis) can be rescaled together: only layers write to the set and read from
// it, and each operator within it has f(g·x) = g·f(x). A narrower tensor has the first channels.
struct ChannelSet {
  std::vector<const Value*> tensors;
  int channels = 0;
};

// `can_rescale` says which layers may have their weights changed. In the order of their first tensors.
std::vector<ChannelSet> channel_sets(const Graph& graph, const std::function<bool(const Node&)>& can_rescale);

}  // namespace circlet
