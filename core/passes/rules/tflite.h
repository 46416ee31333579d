#pragma once

#include "ir/graph.h"

namespace circlet {

// Whether this is a TransposeConv that is asked for another size than its input leads to. Circle's kernel
// crops the result then, but TFLite's refuses.
bool is_cropping_transpose_conv(const Node& node);

}  // namespace circlet
