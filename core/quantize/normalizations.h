#pragma once

#include "quantize/calibrated_graph.h"

// A layer or RMS normalisation that is spelled out in plain operators squares its input, which doubles the
// bits that the values need. A variance that rounds to 0 then ruins the result.
namespace circlet {

// If `root` takes the root of such a variance, and codes of this type cannot hold it: the operators from the
// residual sum to the last scale and shift. Otherwise none.
std::vector<const Node*> fragile_normalization(const CalibratedGraph& subject, const Node& root,
                                               Element element);

}  // namespace circlet
