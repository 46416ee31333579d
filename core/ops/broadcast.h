#pragma once

#include <vector>

#include "ir/shape.h"

namespace circlet {

// How two operands spread over their broadcast result, in as few axes as can be, and at least two.
class Broadcast {
 public:
  struct Axis {
    int size;
    ptrdiff_t a_step;  // In elements; 0 where the operand repeats.
    ptrdiff_t b_step;
  };

  Broadcast(const Shape& a, const Shape& b);

  const Axis& columns() const { return axes_[0]; }
  const Axis& rows() const { return axes_[1]; }

  // Calls visit(offset in a, offset in b, offset in the result) for each rows × columns matrix, in order.
  void for_each_matrix(const auto& visit) const { for_each_block(2, visit); }
  void for_each_element(const auto& visit) const { for_each_block(0, visit); }

 private:
  void for_each_block(int inner_axes, const auto& visit) const {
    const ptrdiff_t block = inner_axes == 0 ? 1 : rows().size * columns().size;
    for (ptrdiff_t index = 0; index * block < count_; ++index) {
      ptrdiff_t a = 0, b = 0;
      for (ptrdiff_t axis = inner_axes, rest = index; rest > 0; rest /= axes_[axis++].size) {
        a += rest % axes_[axis].size * axes_[axis].a_step;
        b += rest % axes_[axis].size * axes_[axis].b_step;
      }
      visit(a, b, index * block);
    }
  }

  std::vector<Axis> axes_;  // Innermost first.
  ptrdiff_t count_;
};

}  // namespace circlet
