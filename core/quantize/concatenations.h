#pragma once

#include "quantize/calibrated_graph.h"

// The parts of a concatenation share one scale, which leaves a narrow part few codes: a detector's scores
// in 0..1 beside its boxes in 0..640.
namespace circlet {

// Whether the node joins parts of which one would lose over three bits.
bool joins_unlike_parts(const CalibratedGraph& subject, const Node& node);

// The operators that join such parts into an output, and those that only move them on from there.
std::vector<const Node*> joins_of_unlike_parts(const CalibratedGraph& subject, const Value& output);

// Says so for each such node, or that the parts are joined in float.
Note unlike_parts_note(const CalibratedGraph& subject, const Node& node, bool is_float);

// Puts the parts of each concatenated output in its place. A signature calls them "<name>_0", "<name>_1"...
Module split_outputs(Module module, std::vector<Element>& output_types);

}  // namespace circlet
