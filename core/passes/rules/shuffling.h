#pragma once

#include "passes/pass.h"

namespace circlet {

// Gives every FullyConnected with shuffled float weights the plain ones.
void unshuffle_weights(Transformation& pass, Graph& graph);

}  // namespace circlet
