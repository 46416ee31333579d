#pragma once

#include "formats/text/scanner.h"
#include "ir/graph.h"

namespace circlet {

using WrittenOptions = std::vector<std::pair<Literal, Literal>>;

// Sets the fields of a built-in operator's options. For a custom operator it makes the FlexBuffer map.
void set_options(Operation& operation, const WrittenOptions& options, Scanner& scanner);

}  // namespace circlet
