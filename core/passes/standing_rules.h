#pragma once

#include "passes/pass.h"

namespace circlet {

// What `optimize` does with no flag at all, because ONE's runtimes and compilers count on it.
std::vector<Rule> standing_rules(const Flags& flags);

}  // namespace circlet
