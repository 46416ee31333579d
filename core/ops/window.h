// Where the windows of convolutions and pools fall.
#pragma once

#include "ir/call.h"
#include "kernels/layout.h"

namespace circlet {

// Finds the output size and the leading padding. A dynamic input gives a dynamic output.
kernels::WindowAxis slide(Padding padding, int input, int kernel, int stride, int dilation = 1);

// The window of a 2-D operator on an NHWC shape, from its padding, stride and dilation options.
kernels::Window window_of(const Options& options, const Shape& image, int height, int width);

}  // namespace circlet
