#pragma once

#include "ir/graph.h"

// With weights only, an embedding table is often most of what is left.
namespace circlet {

// A GATHER of whole rows from a large float constant.
bool is_table_lookup(const Node& node);

// Stores the table as int8 with a scale for each row. No format lets a GATHER apply those, so the lookup
// becomes DEQUANTIZE(GATHER(codes)) × GATHER(scales). Lookups in one table share its codes.
void quantize_tables(Graph& graph, const std::vector<Node*>& lookups);

}  // namespace circlet
