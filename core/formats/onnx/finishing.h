#pragma once

#include "ir/module.h"

namespace circlet::onnx {

// Takes an imported model from the canonical dialect to operators that Circle and TFLite both have, with
// weights in their layouts and biases in their layers. New constants may take up `foldable_bytes`.
void lower_imported(Module& module, int64_t foldable_bytes);

}  // namespace circlet::onnx
