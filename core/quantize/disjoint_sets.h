#pragma once

#include <numeric>
#include <vector>

namespace circlet {

// A partition of 0, 1, 2... into sets, each known by one member, its root.
class DisjointSets {
 public:
  explicit DisjointSets(int size = 0) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  int add() { return parents_.emplace_back(static_cast<int>(parents_.size())); }
  int root(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  // The root of `into` stays one.
  void merge(int into, int from) { parents_[root(from)] = root(into); }

 private:
  std::vector<int> parents_;
};

}  // namespace circlet
