#include "quantize/masks.h"

#include "quantize/operands.h"

namespace circlet {
namespace {

constexpr float kWeakestMask = -900;  // Models use −1,000, −10,000, −10⁹, −FLT_MAX and −∞.
constexpr float kLeastGap = 8;        // As a ratio of magnitudes.
constexpr float kCertainMask = -1e8;

}  // namespace

bool passes_masks(const Node& node, int position) {
  if (node.activation() != Activation::NONE) return false;
  // The product of a constant mask and a tensor of zeros and ones.
  if (node.code() == Code::MUL) return node.operand(position)->is_constant();
  return node.code() == Code::ADD || role_of(node) == Role::kMovesValues || node.code() == Code::MAXIMUM ||
         node.code() == Code::MINIMUM;
}

bool absorbs_masks(const Node& node) {
  if (role_of(node) == Role::kProbabilities)
    return !node.options.has("beta") || node.options.real("beta") > 0;
  return node.code() == Code::MAX_POOL_2D;
}

std::vector<bool> maskable_values(const Graph& graph) {
  std::vector<bool> maskable(graph.value_id_limit());
  const auto is_maskable = [&](const Value* value) -> bool { return maskable[value->id()]; };
  const auto takes_masks = [&](const Use& use) {
    const Node& node = *use.node;
    return absorbs_masks(node) ||
           (passes_masks(node, use.position) && std::ranges::all_of(node.results(), is_maskable));
  };
  const auto decide = [&](const Value* value) {
    maskable[value->id()] =
        value->is_read() && !value->is_output() && std::ranges::all_of(value->uses(), takes_masks);
  };
  for (const Node& node : graph.nodes() | std::views::reverse) std::ranges::for_each(node.results(), decide);
  for (const Value& value : graph.values()) {
    if (!value.producer()) decide(&value);
  }
  return maskable;
}

Range range_without_masks(std::span<const float> values, Range whole) {
  if (whole.min > kWeakestMask) return whole;
  Range masks;
  Range rest;
  for (const float value : values) {
    Range& side = value <= kWeakestMask ? masks : rest;
    side = side.united({value, value});
  }
  const bool stand_apart = rest.is_empty() ? masks.max <= kCertainMask || masks.min == masks.max
                                           : -masks.max >= kLeastGap * rest.peak();
  return stand_apart ? rest : whole;
}

}  // namespace circlet
