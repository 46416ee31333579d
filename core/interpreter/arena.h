#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace circlet {

// Hands out offsets in one block of memory, best fit first, as a plan walks through a graph.
class ArenaLayout {
 public:
  static constexpr int64_t kAlignment = 64;

  int64_t take(int64_t bytes);
  void give_back(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  void add_gap(int64_t offset, int64_t bytes);
  void remove_gap(int64_t offset);

  int64_t size_ = 0;
  std::map<int64_t, int64_t> gaps_;                      // Offset → bytes.
  std::set<std::pair<int64_t, int64_t>> gaps_by_bytes_;  // (bytes, offset).
};

}  // namespace circlet
