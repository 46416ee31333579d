#include "interpreter/arena.h"

#include "support/checked.h"

namespace circlet {

int64_t ArenaLayout::take(int64_t bytes) {
  bytes = round_up(bytes, kAlignment);
  if (bytes == 0) return 0;
  if (const auto fit = gaps_by_bytes_.lower_bound({bytes, 0}); fit != gaps_by_bytes_.end()) {
    const auto [room, offset] = *fit;
    remove_gap(offset);
    if (room > bytes) add_gap(offset + bytes, room - bytes);
    return offset;
  }
  // Grow, starting in the last gap if it reaches the end.
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    size_ = gaps_.rbegin()->first;
    remove_gap(size_);
  }
  return std::exchange(size_, size_ + bytes);
}

void ArenaLayout::give_back(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  int64_t end = offset + round_up(bytes, kAlignment);
  if (const auto after = gaps_.find(end); after != gaps_.end())
    remove_gap(std::exchange(end, end + after->second));
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    --before;
    if (before->first + before->second == offset) remove_gap(offset = before->first);
  }
  add_gap(offset, end - offset);
}

void ArenaLayout::add_gap(int64_t offset, int64_t bytes) {
  gaps_[offset] = bytes;
  gaps_by_bytes_.emplace(bytes, offset);
}

void ArenaLayout::remove_gap(int64_t offset) {
  gaps_by_bytes_.erase({gaps_.extract(offset).mapped(), offset});
}

}  // namespace circlet
