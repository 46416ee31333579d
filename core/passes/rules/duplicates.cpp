// What stands twice is kept once.
#include <algorithm>
#include <unordered_map>

#include "passes/twins.h"

namespace circlet {
namespace {

// By type and bytes: 0.0 is not −0.0, and sparse constants must store the same positions.
void merge_constants(Transformation& pass, Graph& graph) {
  std::unordered_map<uint64_t, Value*> kept;
  for (auto next = graph.values().begin(); next != graph.values().end();) {
    Value& value = *next++;
    if (!value.is_constant()) continue;
    uint64_t hash = value.data->hash() + std::to_underlying(value.type.element);
    for (const int size : value.shape()) hash = hash * 31 + size;
    for (const float scale : value.type.quantization.scale) hash = hash * 31 + std::bit_cast<uint32_t>(scale);
    const auto [twin, is_first] = kept.try_emplace(hash, &value);
    if (is_first || value.is_output() || twin->second->constant() != value.constant()) continue;
    graph.replace_all_uses(value, *twin->second);
    graph.erase_if_unused(value);
    ++pass.edits;
  }
}

const Pass kPassesForDuplicates[]{
    {.name = "common_subexpression_elimination",
     .summary = "Merges operators that compute the same from the same operands.",
     .level = 1,
     .transform = [](Transformation& pass, Graph& graph) { merge_twins(pass, graph, "ANY()"); },
     .phase = Phase::kSimplify},
    {.name = "remove_duplicate_const",
     .summary = "Merges constants that have the same type and bytes.",
     .level = 2,
     .transform = merge_constants,
     .phase = Phase::kStore},
};

}  // namespace
}  // namespace circlet
