#pragma once

#include "ir/graph.h"

namespace circlet {

// Hands the origins of replaced operators to those that replace them. An operator that absorbs a long chain
// would copy an ever longer list, so meanwhile a negative origin stands for a whole group.
class Lineage {
 public:
  void pass_on(const std::vector<const Node*>& replaced, const std::vector<Node*>& heirs);
  // Leaves only plain origins.
  void expand_groups(Graph& graph) const;

 private:
  std::vector<std::vector<int>> groups_;
};

}  // namespace circlet
