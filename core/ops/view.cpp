#include "ops/view.h"

#include "ops/sizes.h"
#include "support/checked.h"

namespace circlet {

View::View(const Slot& slot, Shape reshaped)
    : slot(&slot), shape(std::move(reshaped)), strides(shape.strides()) {
  if (shape.count() != slot.count()) fail("{} cannot be seen as {}", to_string(slot.type), to_string(shape));
}

View View::permuted(const std::vector<int>& order) const {
  View view = *this;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[shape.axis(order[axis])];
  }
  return view;
}

View View::sliced(int axis, int64_t first, int count, int64_t step) const {
  View view = *this;
  view.shape[axis] = count;
  if (count == 0) return view;
  int64_t& stride = view.strides[shape.axis(axis)];
  view.offset += checked_index(first, shape[axis]) * stride;
  checked_index(first + checked_multiply(count - 1, step), shape[axis]);
  if (count > 1) stride *= step;
  return view;
}

View View::broadcast_to(const Shape& wider) const {
  if (broadcast(shape, wider) != wider)
    fail("{} cannot be broadcast to {}", to_string(shape), to_string(wider));
  View view = *this;
  view.shape = wider;
  view.strides.assign(wider.size(), 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) view.strides[wider.rank() - shape.rank() + axis] = strides[axis];
  }
  return view;
}

Moves& Moves::copy(const View& from, const View& to) {
  const size_t bytes = common_element_bytes(*from.slot, *to.slot);
  if (to.shape.count() == 0) return *this;
  const kernels::LoopNest nest(to.shape, {from.broadcast_to(to.shape).strides, to.strides});
  moves_.push_back({from.slot, static_cast<size_t>(from.offset) * bytes, to.slot,
                    static_cast<size_t>(to.offset) * bytes, kernels::StridedCopy(nest, bytes)});
  return *this;
}

const Slot& Moves::keep(const Tensor& tensor) {
  Slot& slot = *scratch_.emplace_back(std::make_shared<Slot>());
  slot.type = tensor.type;
  slot.assign(tensor);
  return slot;
}

void Moves::operator()() const {
  for (const Move& move : moves_)
    move.copy.run(move.from->data + move.from_offset, move.to->data + move.to_offset);
}

kernels::LoopNest broadcasting_nest(const View& x, const View& y, const View& result) {
  return {result.shape,
          {x.broadcast_to(result.shape).strides, y.broadcast_to(result.shape).strides, result.strides}};
}

size_t common_element_bytes(const Slot& from, const Slot& to) {
  if (from.element() != to.element()) {
    fail("it cannot move {} into {}", name_of(from.element()), name_of(to.element()));
  }
  if (bits_of(to.element()) < 8) fail("{} is not supported here", name_of(to.element()));
  return bits_of(to.element()) / 8;
}

Run copy_elements(const Call& call) {
  return Moves().copy({call.operand(0), call.result().shape()}, call.result());
}

}  // namespace circlet
