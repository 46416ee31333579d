#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/type.h"

namespace circlet {

// Immutable, shared data with its type: a constant, or an input or output of a run. Cheap to copy.
struct Tensor {
  Type type;
  Bytes data;

  template <class T>
  static Tensor of(Shape shape, std::vector<T> values) {
    return Tensor{{element_of<T>(), std::move(shape)}, Bytes(std::move(values))}.checked();
  }
  template <class T>
  static Tensor list(std::vector<T> values) {
    const Shape shape{static_cast<int>(values.size())};
    return of(shape, std::move(values));
  }
  template <class T>
  static Tensor scalar(T value) {
    return of({}, std::vector<T>{value});
  }
  // Real zeros: the zero point, where there is one.
  static Tensor zeros(Type type);
  // Codes as they are to be stored. Packs 4-bit types.
  static Tensor from_integers(Type type, std::span<const int64_t> integers);
  // Rounds to the type: to its grid if it is quantized.
  static Tensor from_reals(Type type, std::span<const float> reals);
  static Tensor from_strings(Shape shape, std::span<const std::string> strings);

  const Shape& shape() const { return type.shape; }
  int64_t count() const { return type.shape.count(); }

  // The stored elements in place. Fails unless the tensor is dense and holds T.
  template <class T>
  std::span<const T> values() const {
    expect_dense(element_of<T>());
    return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
  }
  // The dense elements of any integer or bool tensor, as stored: codes are not dequantized.
  std::vector<int64_t> integers() const;
  // What the elements stand for, whatever the storage: sparse, float16, quantized, blockwise or GGML.
  std::vector<float> reals() const;
  std::vector<std::string> strings() const;
  Tensor dense() const;
  Tensor reshaped(Shape shape) const;

  // Fails unless the data is as long as the type says.
  const Tensor& checked() const;
  // By type and bytes, so 0.0 and −0.0 differ.
  bool operator==(const Tensor&) const = default;

 private:
  void expect_dense(Element element) const;
};

// Blockwise quantization: one scale and zero point per `size` consecutive elements of the last axis.
struct BlockGrid {
  struct Table {
    std::string name;
    Tensor tensor;
    bool operator==(const Table& other) const { return tensor == other.tensor; }
  };

  int size = 0;
  Table scales;
  std::optional<Table> zero_points;
  bool operator==(const BlockGrid&) const = default;
};

}  // namespace circlet
