#pragma once

#include "passes/operands.h"

namespace circlet {

// Patterns for the weighted operators. Each is labelled `layer`, reads `x` and has the weights `w`.
constexpr const char* kConv = "layer:CONV_2D(x, #w)";
constexpr const char* kDepthwise = "layer:DEPTHWISE_CONV_2D(x, #w)";
constexpr const char* kTransposeConv = "layer:TRANSPOSE_CONV(size, #w, x)";
constexpr const char* kDense = "layer:FULLY_CONNECTED(x, #w)";

// A weighted operator with dense float32 weights, as a copy that can be edited and then added to the graph.
class Layer {
 public:
  // Fails if the bias is there but is no dense float32 constant.
  explicit Layer(const Node& node);

  Operation operation;
  Type type;  // Of the result.

  Value*& operand(std::string_view name);
  const Shape& weight_shape() const { return operands_[1]->shape(); }
  int channels() const { return weight_shape()[channel_axis_]; }

  // To edit. The bias is zeros if there was none.
  Reals& weights();
  Reals& bias();

  // Each of these takes one value a channel, or one for all.
  void scale_outputs(const Reals& scales);
  void shift_outputs(const Reals& shifts);
  // Only for FullyConnected and Conv2D without groups.
  void scale_inputs(const Reals& scales);

  // Drops all output channels but `count` from `first` on. For weights that start with those.
  void keep_outputs(Builder& build, int first, int count);

  // Fails if an edit has made a weight infinite.
  Value* add_to(Builder& build);

 private:
  std::vector<Value*> operands_;
  int channel_axis_;
  std::optional<Reals> weights_;
  std::optional<Reals> bias_;
};

}  // namespace circlet
