#include "ir/type.h"

#include "ir/ggml.h"
#include "ir/tensor.h"
#include "support/checked.h"
#include "support/limits.h"

namespace circlet {

int64_t Quantization::zero_point_at(size_t channel) const {
  return zero_point.empty() ? 0 : zero_point[channel < zero_point.size() ? channel : 0];
}

bool Quantization::same_grid(const Quantization& other) const {
  if (scale != other.scale || (is_per_channel() && axis != other.axis)) return false;
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    if (zero_point_at(channel) != other.zero_point_at(channel)) return false;
  }
  const bool same_blocks = blocks == other.blocks || (blocks && other.blocks && *blocks == *other.blocks);
  return same_blocks && mx_axis == other.mx_axis && custom == other.custom;
}

bool Type::is_quantized() const {
  return is_integer(element) && (!quantization.scale.empty() || quantization.blocks);
}

Type Type::with_shape(Shape other) const {
  Type type = *this;
  type.shape = std::move(other);
  return type;
}

size_t Type::checked_count() const {
  if (!shape.is_static()) fail("the size of {} is not known", to_string(*this));
  // A string takes at least its four-byte offset.
  const int bits = element == Element::STRING ? 32 : std::max(bits_of(element), 8);
  if (checked_multiply(shape.count(), bits / 8) > limits::kTensorBytes) {
    fail("{} is past the limit of 2 GiB for one tensor", to_string(*this));
  }
  return shape.count();
}

size_t Type::byte_size() const {
  const auto count = static_cast<int64_t>(checked_count());
  return is_ggml(element) ? ggml_byte_size(element, count) : divide_up(count * bits_of(element), 8);
}

bool Type::same_encoding(const Type& other) const {
  if (element != other.element || domain != other.domain) return false;
  return is_float(element) || quantization.same_grid(other.quantization);
}

bool Type::operator==(const Type& other) const {
  const bool same_storage =
      sparsity == other.sparsity || (sparsity && other.sparsity && *sparsity == *other.sparsity);
  return shape == other.shape && same_encoding(other) && same_storage;
}

std::string to_string(const Type& type) { return name_of(type.element) + to_string(type.shape); }

}  // namespace circlet
