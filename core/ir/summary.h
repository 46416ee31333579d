#pragma once

#include <map>
#include <string>

#include "ir/module.h"

namespace circlet {

// What a model costs. A dynamic size counts as 1.
struct Summary {
  std::map<std::string, int> operator_counts;  // Over all subgraphs.
  int64_t weight_bytes = 0;                    // Constants as stored; shared data counts once.
  int64_t multiply_adds = 0;                   // Of convolutions and matrix products; each subgraph once.
  int64_t peak_activation_bytes = 0;           // Of the main graph, in its operator order.
};

Summary summarize(const Module& module);

int64_t multiply_adds(const Node& node);
// 0 for a constant.
int64_t activation_bytes(const Value& value);
// The most bytes that inputs, variables and results hold at one time.
int64_t peak_activation_bytes(const Graph& graph);

}  // namespace circlet
