#pragma once

#include "ir/operator.h"

namespace circlet {

// Prepares a call whose results have their shapes. It takes the operator's integer kernel if that accepts;
// else its kernel, wrapped in dequantize → float → quantize if some tensor is not stored as that needs.
Run prepare_kernel(const Call& call);

}  // namespace circlet
