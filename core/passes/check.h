#pragma once

#include "passes/pattern.h"

namespace circlet {

// Runs the matched operators and their replacement on seeded values for the tensors that the match reads.
// Fails, saying how, if the results differ by more than rounding explains. Returns false if there was
// nothing to compare: an operator has no kernel, or no input gave the original a finite result.
bool check_rewrite(const Match& match, const std::vector<Node*>& new_nodes,
                   const std::vector<Value*>& results);

}  // namespace circlet
