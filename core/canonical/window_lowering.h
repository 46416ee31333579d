// Circle's operators for a convolution or a pool of the canonical dialect, from NHWC to NHWC.
#pragma once

#include "ir/builder.h"

namespace circlet::canonical {

// The filter is OHWI, or for a DepthwiseConv2D, HWCM.
Value* lowered_convolution(Builder& build, const Operation& convolution, Value* input, Value* filter);
Value* lowered_transposed_convolution(Builder& build, const Operation& convolution, Value* input,
                                      Value* filter);
Value* lowered_pool(Builder& build, const Operation& pool, Value* input);

// Some runtimes need a bias. Null if the size is dynamic, or too large to be that of a real layer.
Value* zero_bias(Builder& build, int channels);

}  // namespace circlet::canonical
