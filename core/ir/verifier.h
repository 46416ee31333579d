#pragma once

#include "ir/module.h"

namespace circlet {

// Checks what all other code relies on: operators follow those they read from, data is as long as its
// type says, scales fit their axis, subgraphs and signatures refer to what exists, and nothing is past
// a limit. Whether operands suit their operator is checked when it is inferred or run, so that a model
// with one faulty operator can still be opened and cut.
void verify(const Module& module);

// Whether the length of a constant's data does not follow from its type.
bool is_opaque(const Type& type, const StoredTraits& stored);

}  // namespace circlet
