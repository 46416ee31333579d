#pragma once

#include "ir/call.h"
#include "kernels/layer.h"

namespace circlet {

// y = x·Wᵀ + b on floats, with W packed once: a part of a larger operator.
class Dense {
 public:
  // The weights are [outputs, inputs]. The bias may be null.
  explicit Dense(const Slot& weights, const Slot* bias = nullptr);

  void apply(const float* x, int rows, float* y) const { layer_->run(kernels::dense_window(rows), x, y); }
  void add_to(const float* x, int rows, float* y) const {
    layer_->run(kernels::dense_window(rows), x, y, {.addend = y});
  }

 private:
  std::shared_ptr<const kernels::Layer> layer_;
};

}  // namespace circlet
