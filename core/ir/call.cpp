#include "ir/call.h"

#include <algorithm>

#include "ir/operator.h"

namespace circlet {

Slot Slot::of(const Tensor& tensor) {
  Tensor dense = tensor.dense();
  Slot slot;
  slot.type = std::move(dense.type);
  slot.shared_ = std::move(dense.data);
  slot.data = const_cast<uint8_t*>(slot.shared_.data());
  slot.byte_size = slot.shared_.size();
  slot.has_data = slot.is_constant = true;
  return slot;
}

int64_t Slot::integer() const {
  if (count() != 1) fail("expected one integer, but got {}", to_string(type));
  return integers()[0];
}

Tensor Slot::copy() const {
  return {type, data == shared_.data() ? shared_ : Bytes::copy_of(std::span<const uint8_t>(data, byte_size))};
}

void Slot::allocate(Shape shape) {
  type.shape = std::move(shape);
  byte_size = type.byte_size();
  owned_.resize(byte_size + kSlack);
  data = owned_.data();
}

void Slot::assign(const Tensor& tensor) {
  if (tensor.type.element != type.element) fail_element(tensor.type.element);
  type.shape = tensor.shape();
  const Bytes bytes = tensor.type.sparsity ? tensor.dense().data : tensor.data;
  if (bytes.data() != owned_.data() || bytes.empty()) {
    owned_.resize(bytes.size() + kSlack);
    std::ranges::copy(bytes.span(), owned_.begin());
  }
  byte_size = bytes.size();
  data = owned_.data();
}

void Slot::fail_element(Element wanted) const {
  fail("a tensor is {} where {} is needed", name_of(type.element), name_of(wanted));
}

Slot& Call::operand(int position) const {
  require(optional(position) != nullptr, "operand {} is missing", position);
  return *operands[position];
}

Slot& Call::operand(std::string_view name) const {
  Slot* slot = optional(name);
  require(slot != nullptr, "the operand '{}' is missing", name);
  return *slot;
}

Slot* Call::optional(std::string_view name) const { return optional(definition_of(*node).position_of(name)); }

Slot& Call::result(int position) const {
  require(position < std::ssize(results), "result {} is missing", position);
  return *results[position];
}

}  // namespace circlet
