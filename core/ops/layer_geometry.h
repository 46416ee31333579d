// The weighted operators, each seen as a convolution: CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED,
// TRANSPOSE_CONV and MediaPipe's Convolution2DTransposeBias.
#pragma once

#include "ops/window.h"

namespace circlet {

struct LayerGeometry {
  // A transposed convolution has the window of the convolution that it transposes, whose `input` is the
  // size of this operator's result. FULLY_CONNECTED has one row of pixels under a 1×1 window.
  kernels::Window window;
  bool is_transposed = false;
  int input_channels;
  int output_channels;
  int groups = 1;  // One an input channel, if depthwise.
  Shape result;

  // The length of a patch, which is ordered (y, x, input channel of the group).
  int64_t depth() const { return int64_t{window.y.kernel} * window.x.kernel * (input_channels / groups); }
};

// Whether the operator is one of the five.
bool is_layer(const Operation& operation);

// Fails where the operands do not fit. Sizes are dynamic where those of the operands are.
LayerGeometry layer_geometry(const Call& call);

}  // namespace circlet
