#pragma once

#include "quantize/compare/comparison.h"

namespace circlet {

// One HTML page with tables and plots. It has no scripts and loads nothing.
std::string html_report(const Comparison& comparison);

}  // namespace circlet
