#pragma once

#include "quantize/statistics.h"

namespace circlet {

// Rounding a layer's weights shifts each output channel's mean by Σ (rounded − exact)·E[input]. This takes
// the shift out of the bias. It does nothing where the means of the input's channels are not known.
void correct_bias(const Node& layer, const Tensor& codes, const TensorStatistics& input,
                  std::span<float> bias);

}  // namespace circlet
