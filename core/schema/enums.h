#pragma once

// POSIX may define ARG_MAX, which is also the name of an operator.
#include <climits>
#undef ARG_MAX

#include "schema/enums_generated.h"  // IWYU pragma: export
