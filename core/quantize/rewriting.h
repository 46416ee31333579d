#pragma once

#include "quantize/plan.h"

namespace circlet {

// Carries out a plan on the graph that `subject` refers to: retypes its tensors, rounds its constants, and
// puts conversions between the codings that differ.
void apply_plan(Graph& graph, const CalibratedGraph& subject, const QuantizationPlan& plan,
                const QuantizeSettings& settings, const ChosenWeights& chosen, std::vector<Note>& notes);

}  // namespace circlet
