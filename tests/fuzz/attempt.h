#pragma once

#include <functional>

namespace circlet {

// Whether the work ended without refusing its input, as bad or as too large. It has a small heap, which
// keeps valid but huge models from slowing the search, and tries the paths out of memory.
bool attempt(const std::function<void()>& work);

}  // namespace circlet
