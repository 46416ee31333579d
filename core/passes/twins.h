#pragma once

#include "passes/pass.h"

namespace circlet {

// Of the operators that fit the pattern, replaces each by an earlier one that computes the same.
void merge_twins(Transformation& pass, Graph& graph, const char* pattern);

}  // namespace circlet
