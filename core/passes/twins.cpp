#include "passes/twins.h"

#include <algorithm>
#include <unordered_map>

#include "ir/operator.h"

namespace circlet {
namespace {

// Small constants count by value: shapes and axes are seldom shared.
bool counts_by_value(const Value* value) {
  return value && value->is_constant() && value->data->size() <= 256;
}

uint64_t hash_of(const Node& node) {
  uint64_t hash = node.opcode.hash();
  const auto mix = [&](uint64_t part) { hash = (hash ^ part) * 0x100000001b3; };
  for (const Value* operand : node.operands())
    mix(counts_by_value(operand) ? operand->data->hash() : operand ? operand->id() : -1);
  for (const Option& option : node.options.values()) {
    if (const auto* integer = std::get_if<int64_t>(&option)) mix(*integer);
    if (const auto* real = std::get_if<float>(&option)) mix(std::bit_cast<uint32_t>(*real));
  }
  for (const float scale : node.result().type.quantization.scale) mix(std::bit_cast<uint32_t>(scale));
  return hash;
}

bool are_twins(const Node& a, const Node& b) {
  const auto same_operand = [](const Value* x, const Value* y) {
    return x == y || (counts_by_value(x) && counts_by_value(y) && x->constant() == y->constant());
  };
  return a.opcode == b.opcode && a.options == b.options && a.custom_options == b.custom_options &&
         std::ranges::equal(a.operands(), b.operands(), same_operand) &&
         std::ranges::equal(a.results(), b.results(), {}, &Value::type, &Value::type);
}

}  // namespace

void merge_twins(Transformation& pass, Graph& graph, const char* pattern) {
  std::unordered_map<uint64_t, const Node*> earlier;
  const auto merge = [&](const Match& m, Builder& /*build*/) -> Rewrite {
    if (!find_definition(m.root().opcode))
      return decline("the operator is not known, so it may have effects");
    const auto [twin, is_first] = earlier.try_emplace(hash_of(m.root()), &m.root());
    if (is_first || !are_twins(*twin->second, m.root()))
      return decline("no earlier operator computes the same");
    return *twin->second;
  };
  pass.sweep(graph, {.name = "merge_twins",
                     .pattern = pattern,
                     .rewrite = merge,
                     .tensors = Tensors::kAny,
                     .keeps_activation = true});
}

}  // namespace circlet
