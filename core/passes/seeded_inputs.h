// What the checks feed to both sides.
#pragma once

#include <array>

#include "ir/tensor.h"
#include "support/random.h"

namespace circlet {

// How inputs are drawn. Later styles serve operators that refuse the earlier ones, or give NaN.
struct InputStyle {
  float low;  // Of floats and plain integers. Codes of up to 16 bits span their type.
  float high;
  int dynamic_size;
};
constexpr std::array<InputStyle, 6> kInputStyles{
    {{-8, 8, 2}, {-8, 8, 1}, {0.25F, 2, 2}, {-2, 2, 3}, {1, 2, 1}, {0, 1, 1}}};

// For a static type. The codes of a radicand stand for no negative number.
Tensor seeded_tensor(Type type, const InputStyle& style, bool is_radicand, Random& random);

// The largest magnitude that is finite.
float finite_peak(const std::vector<float>& reals);

}  // namespace circlet
