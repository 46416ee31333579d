#include "ir/tensor.h"

#include <cstring>

#include "ir/encoding.h"
#include "ir/sparsity.h"
#include "support/checked.h"

namespace circlet {
namespace {

// The bytes of a dense tensor, as `fill` writes them.
Tensor filled(Type type, size_t count, const auto& fill) {
  type.sparsity = nullptr;
  if (type.shape.count() != count)
    fail("{} needs {} values, not {}", to_string(type), type.shape.count(), count);
  std::vector<uint8_t> bytes(type.byte_size());
  fill(type, bytes.data());
  return {std::move(type), Bytes(std::move(bytes))};
}

int32_t int32_at(const Bytes& bytes, int64_t index) {
  int32_t value = 0;
  std::memcpy(&value, bytes.slice(index * 4, 4).data(), 4);
  return value;
}

}  // namespace

Tensor Tensor::zeros(Type type) {
  if (type.element == Element::STRING)
    return from_strings(type.shape, std::vector<std::string>(type.checked_count()));
  const size_t count = type.checked_count();
  return filled(std::move(type), count, [&](const Type& dense, uint8_t* bytes) {
    if (dense.is_quantized()) encode_reals(dense, std::vector<float>(count), bytes);
  });
}

Tensor Tensor::from_integers(Type type, std::span<const int64_t> integers) {
  return filled(std::move(type), integers.size(),
                [&](const Type& dense, uint8_t* bytes) { encode_integers(dense.element, integers, bytes); });
}

Tensor Tensor::from_reals(Type type, std::span<const float> reals) {
  return filled(std::move(type), reals.size(),
                [&](const Type& dense, uint8_t* bytes) { encode_reals(dense, reals, bytes); });
}

// int32 count, count + 1 int32 offsets from the start, then the characters.
Tensor Tensor::from_strings(Shape shape, std::span<const std::string> strings) {
  std::vector<int32_t> header{checked_int(strings.size()), checked_int(4 * (strings.size() + 2))};
  for (const std::string& string : strings)
    header.push_back(checked_int(int64_t{header.back()} + string.size()));
  std::string bytes(Bytes(std::move(header)).text());
  for (const std::string& string : strings) bytes += string;
  return Tensor{{Element::STRING, std::move(shape)}, Bytes::copy_of(bytes)}.checked();
}

std::vector<std::string> Tensor::strings() const {
  expect_dense(Element::STRING);
  std::vector<std::string> strings;
  if (data.empty()) return strings;
  for (int64_t i = 0, start = int32_at(data, 1); i < int32_at(data, 0); ++i) {
    const int64_t end = int32_at(data, i + 2);
    strings.emplace_back(data.slice(start, end - start).text());
    start = end;
  }
  return strings;
}

std::vector<int64_t> Tensor::integers() const {
  const Tensor plain = dense().checked();
  std::vector<int64_t> integers(count());
  decode_integers(type.element, plain.data.data(), integers);
  return integers;
}

std::vector<float> Tensor::reals() const {
  const Tensor plain = dense().checked();
  std::vector<float> reals(count());
  decode_reals(plain.type, plain.data.data(), reals);
  return reals;
}

Tensor Tensor::dense() const { return type.sparsity ? densify(*this) : *this; }

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result = dense();
  result.type.shape = std::move(shape);
  return result.checked();
}

const Tensor& Tensor::checked() const {
  if (type.element == Element::STRING) {
    require(strings().size() == count(), "{} holds {} strings", to_string(type), strings().size());
  } else if (type.sparsity) {
    for_each_stored(*this, [](int64_t) {});
  } else if (data.size() != type.byte_size()) {
    fail("{} needs {} bytes of data, but has {}", to_string(type), type.byte_size(), data.size());
  }
  return *this;
}

void Tensor::expect_dense(Element element) const {
  if (type.element != element || type.sparsity) {
    fail("expected dense {}, but got {}{}", name_of(element), type.sparsity ? "sparse " : "",
         to_string(type));
  }
}

}  // namespace circlet
