#pragma once

#include "fuzz/attempt.h"
#include "ir/module.h"

namespace circlet {

// Opens a model and takes it through all that a user can do with it. Errors are the expected answer to
// bad input. Anything else is a finding: a sanitizer's report, another exception, a hang, or a file that
// Circlet wrote and cannot read.
void exercise(const std::function<Module()>& open);

}  // namespace circlet
