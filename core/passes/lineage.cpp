#include "passes/lineage.h"

#include <algorithm>
#include <set>

namespace circlet {
namespace {

constexpr size_t kLongestList = 16;

void add_to(std::vector<int>& origins, const std::vector<int>& more) {
  std::vector<int> both;
  std::ranges::set_union(origins, more, std::back_inserter(both));
  origins = std::move(both);
}

}  // namespace

// A copy of a replaced operator has that one's origins already. Any other heir stems from the replaced
// operators of its own kind, or else from all. The last heir also answers for those that are left over.
void Lineage::pass_on(const std::vector<const Node*>& replaced, const std::vector<Node*>& heirs) {
  for (Node* heir : heirs) {
    if (!heir->origins.empty()) continue;
    const bool has_kin = std::ranges::contains(replaced, heir->opcode, &Node::opcode);
    for (const Node* node : replaced) {
      if (!has_kin || node->opcode == heir->opcode) add_to(heir->origins, node->origins);
    }
  }
  for (const Node* node : replaced) {
    const auto answers = [&](const Node* heir) {
      return std::ranges::includes(heir->origins, node->origins);
    };
    if (!heirs.empty() && std::ranges::none_of(heirs, answers)) add_to(heirs.back()->origins, node->origins);
  }
  for (Node* heir : heirs) {
    if (heir->origins.size() > kLongestList)
      groups_.push_back(std::exchange(heir->origins, {~static_cast<int>(groups_.size())}));
  }
}

void Lineage::expand_groups(Graph& graph) const {
  for (Node& node : graph.nodes()) {
    if (node.origins.empty() || node.origins.front() >= 0) continue;
    std::set<int> seen;
    for (std::vector<int> waiting = node.origins; !waiting.empty();) {
      const int origin = waiting.back();
      waiting.pop_back();
      if (seen.insert(origin).second && origin < 0)
        waiting.insert(waiting.end(), groups_[~origin].begin(), groups_[~origin].end());
    }
    node.origins.assign(seen.lower_bound(0), seen.end());
  }
}

}  // namespace circlet
