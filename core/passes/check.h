#pragma once

#include "passes/pattern.h"

namespace circlet {

// Runs the matched operators and their replacement on seeded values for the tensors that the match reads.
// Fails, saying how, if the results differ by more than rounding explains. Returns false if there was
// nothing to compare: an operator has no kernel, no input gave the original a finite result, or the
// tensors would use up `elements_left`.
bool check_rewrite(const Match& match, const std::vector<Node*>& new_nodes,
                   const std::vector<Value*>& results, int64_t& elements_left);

}  // namespace circlet
