#pragma once

#include "ir/builder.h"

// Activations, fused and as operators of their own.
namespace circlet {

// Relu, Relu6 or ReluN1To1: those that every runtime can fuse.
bool is_clamp(Activation activation);
// NONE unless the operator is one of those three.
Activation fused_form_of(Code code);
// Whether every runtime applies this operator's activation field, and to its result.
bool can_fuse_clamp(const Operation& operation);

Operation with_activation(Operation operation, Activation activation);
// As an operator of its own; `input` itself for NONE.
Value* add_activation(Builder& build, Value* input, Activation activation);

}  // namespace circlet
