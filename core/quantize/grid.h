#pragma once

#include <algorithm>
#include <limits>

#include "ir/tensor.h"

// From ranges of reals to scales and zero points, and from reals to codes.
namespace circlet {

struct Range {
  // Empty, so that uniting with it changes nothing.
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  // Ignores NaN.
  static Range of(std::span<const float> values);

  // Of a constant, whatever its storage.
  static Range of(const Tensor& tensor);
  static Range everything() { return {Range().max, Range().min}; }

  bool is_empty() const { return min > max; }
  Range united(Range other) const { return {std::min(min, other.min), std::max(max, other.max)}; }
  Range clamped(Range limits) const {
    return is_empty()
               ? *this
               : Range{std::clamp(min, limits.min, limits.max), std::clamp(max, limits.min, limits.max)};
  }
  Range with_zero() const { return united({0, 0}); }
  // Both are of the range with zero.
  float width() const { return with_zero().max - with_zero().min; }
  float peak() const { return std::max(-with_zero().min, with_zero().max); }
};

struct Grid {
  float scale = 1;
  int64_t zero_point = 0;
  bool operator==(const Grid&) const = default;
};

// Spreads all codes over the range, widened to hold zero and shifted to put zero on a code.
Grid asymmetric_grid(Range range, Element element);
// The zero point is 0 and the lowest code is unused.
Grid symmetric_grid(Range range, Element element);
// Symmetric for int16 only.
Grid activation_grid(Range range, Element element);
// Symmetric for signed types.
Grid weight_grid(Range range, Element element);
// The finest grid on which whole numbers are exact, or, past the number of codes, on which codes are whole.
Grid whole_number_grid(Range range, Element element, float least_scale);

// The type of codes that have one grid, or one for each index along `axis`.
Type quantized_type(Shape shape, Element element, std::span<const Grid> grids, int axis = 0);
inline Type quantized_type(Shape shape, Element element, Grid grid) {
  return quantized_type(std::move(shape), element, {&grid, 1});
}

// From int8 to uint8, or back: the same reals, with codes and zero points moved by 128.
Type with_other_sign(Type type);
Tensor with_other_sign(const Tensor& codes);

// Dense float32. It shares the data of a tensor that already is.
Tensor as_floats(const Tensor& tensor);

// Tensor::from_reals, in vector code where the type allows.
Tensor round_to(Type type, std::span<const float> reals);

}  // namespace circlet
