#include "ops/broadcast.h"

#include "support/checked.h"

namespace circlet {

Broadcast::Broadcast(const Shape& a, const Shape& b) {
  const Shape result = broadcast(a, b);
  count_ = checked_int(result.count());
  ptrdiff_t a_count = 1, b_count = 1;
  for (int i = 1; i <= result.rank() && count_ > 0; ++i) {
    const int size = result[-i];
    if (size == 1) continue;
    const bool a_varies = i <= a.rank() && a[-i] == size, b_varies = i <= b.rank() && b[-i] == size;
    if (!axes_.empty() && (axes_.back().a_step != 0) == a_varies && (axes_.back().b_step != 0) == b_varies) {
      axes_.back().size *= size;
    } else {
      axes_.push_back({size, a_varies ? a_count : 0, b_varies ? b_count : 0});
    }
    a_count *= a_varies ? size : 1;
    b_count *= b_varies ? size : 1;
  }
  while (axes_.size() < 2) axes_.push_back({1, 0, 0});
}

}  // namespace circlet
