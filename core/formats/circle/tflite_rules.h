#pragma once

#include "ir/module.h"

namespace circlet {

// The model as TFLite's runtimes need it: convolutions have a bias, and each operator has at least the
// version that its types and options call for. Fails, naming them all, on what only Circle can express.
Module adapted_to_tflite(Module module);

// The first version of the operator whose TFLite kernel takes these types and options.
int tflite_version(const Node& node);

}  // namespace circlet
