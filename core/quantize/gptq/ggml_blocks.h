#pragma once

#include "ir/module.h"

namespace circlet {

// Stores int4 and int8 weights in blocks of 32 as GGML's Q4_0 and Q8_0, with the same values. That is the
// only form in which onert runs blocks, or four bits.
void store_blocks_as_ggml(Module& module);

}  // namespace circlet
