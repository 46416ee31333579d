// Running an operator with its axes in another order.
#pragma once

#include "passes/operands.h"

namespace circlet {

inline const Axes kToChannelsLast{0, 2, 3, 1};

// Whether it can be done: for elementwise operators, and those that are told which axes to work on.
bool follows_axes(const Node& node);
bool is_reduction(const Node& node);
// How many axes the permutation must have.
int data_rank(const Node& node);
// The operands that are permuted along with the result. Others are parameters, or have one element.
std::vector<int> permuted_operands(const Node& node);

// Nothing is added for the identity.
Value* transposed(Builder& build, Value* input, const Axes& permutation);
// The permutation that does `first` and then `second`.
inline Axes composed(const Axes& first, const Axes& second) { return permuted(first, second); }
// The Transpose that puts a result of `in_layout` back in its old order.
Axes restoring_permutation(const Node& node, const Axes& permutation);

// An operand, and a tensor that is that operand with the permutation applied.
using ReadyOperands = std::vector<std::pair<const Value*, Value*>>;

// op(a, b)  =>  Transpose(op(Transpose(a, p), Transpose(b, p)), p⁻¹)
std::vector<Value*> in_layout(Builder& build, const Node& node, const Axes& permutation,
                              const ReadyOperands& ready = {});

// Transpose(Transpose(x))  =>  Transpose(x), or x
Rule merging_transposes();

}  // namespace circlet
