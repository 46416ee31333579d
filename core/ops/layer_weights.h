// A layer's weights and bias, however they are stored, in the form that the kernels pack.
#pragma once

#include <optional>

#include "ir/call.h"
#include "kernels/layer.h"

namespace circlet {

// A slot's elements as floats: in place if they are stored so.
class Floats {
 public:
  // What the elements stand for. A null slot has none.
  static Floats reals(const Slot* slot);
  // The codes less their zero points.
  static Floats centered(const Slot& slot);

  std::span<const float> span() const { return span_; }

 private:
  explicit Floats(std::span<const float> stored) : span_(stored) {}
  Floats(const Type& type, const Slot& slot);

  std::span<const float> span_;
  kernels::Buffer decoded_;
};

// Empty unless the layer can run on integers: the input and the result have one grid each, and the weights
// one, or one for each output channel, along `channel_axis`.
std::optional<kernels::LayerEncoding> layer_encoding(const Slot& input, const Slot& weights, int channel_axis,
                                                     const Slot* bias, const Slot& result);

}  // namespace circlet
