#pragma once

#include "ir/module.h"
#include "ir/operator.h"

// The tensors of a node, as quantization sees them.
namespace circlet {

// Float32 that is fed or computed.
bool is_activation(const Value& value);

// kStaysFloat for an unknown operator.
Role role_of(const Node& node);
bool shares_range(const Node& node);
// Whether each element of the results is one of the data's, so that f(clamp(x)) = clamp(f(x)).
bool picks_elements(const Node& node);

// The positions of the float32 operands that are neither weights, a bias nor parameters. None for an
// unknown operator.
std::vector<int> data_positions(const Node& node);
// The operands at those positions that are not constants.
std::vector<Value*> activation_operands(const Node& node);

// Fails, naming the operator, unless a known one has operands and results that fit it.
void require_fitting_operands(const Node& node);

// Whether the node has a float constant large enough to count as weights.
bool holds_weights(const Node& node);

// Whether one node reads the value, and it is no output.
bool has_one_reader(const Value& value);

}  // namespace circlet
