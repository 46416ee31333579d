// Operators that only move elements describe what goes where with views, and so work on any type.
#pragma once

#include <memory>

#include "ir/operator.h"
#include "kernels/strided_copy.h"

namespace circlet {

// Some elements of a slot: index (i, j, …) lies at offset + i·strides[0] + j·strides[1] + …
struct View {
  View(const Slot& slot) : View(slot, slot.shape()) {}
  // All the elements, under a shape that has as many.
  View(const Slot& slot, Shape reshaped);

  const Slot* slot;
  Shape shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;

  // Axis i is the old axis order[i].
  View permuted(const std::vector<int>& order) const;
  // `count` indices of an axis, `step` apart. Fails if one of them does not exist.
  View sliced(int axis, int64_t first, int count, int64_t step = 1) const;
  // By NumPy's rule; fails if the shapes do not fit.
  View broadcast_to(const Shape& wider) const;
};

// Copies between views, planned once and made in order. It is a Run.
class Moves {
 public:
  // `from` is broadcast to the shape of `to`.
  Moves& copy(const View& from, const View& to);
  // A slot that lives as long as the moves do, and starts as this tensor, or as real zeros.
  const Slot& keep(const Tensor& tensor);
  const Slot& zeros(const Type& type, Shape shape = {}) {
    return keep(Tensor::zeros(type.with_shape(std::move(shape))));
  }

  void operator()() const;

 private:
  struct Move {
    const Slot* from;
    size_t from_offset;
    const Slot* to;
    size_t to_offset;
    kernels::StridedCopy copy;
  };

  std::vector<Move> moves_;
  std::vector<std::shared_ptr<Slot>> scratch_;
};

// Steps through the operands, each broadcast to the result, and then through the result.
kernels::LoopNest broadcasting_nest(const View& x, const View& y, const View& result);

// A kernel for result = function(x, y), with broadcasting.
template <class T, class Result = T>
Run combine_elements(const Call& call, auto function) {
  return [function, nest = broadcasting_nest(call.operand(0), call.operand(1), call.result()),
          &x = call.operand(0), &y = call.operand(1), &result = call.result()] {
    const T* xs = x.values<T>().data();
    const T* ys = y.values<T>().data();
    Result* results = result.values<Result>().data();
    nest.for_each([&](kernels::Offsets at) { results[at[2]] = function(xs[at[0]], ys[at[1]]); });
  };
}

// The bytes of one element. Fails unless both slots hold the same type, of whole bytes.
size_t common_element_bytes(const Slot& from, const Slot& to);

// The kernel of an operator that keeps the elements of its first operand in their order.
Run copy_elements(const Call& call);

}  // namespace circlet
