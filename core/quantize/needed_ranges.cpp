#include "quantize/needed_ranges.h"

#include <cmath>

#include "ops/activation.h"
#include "quantize/masks.h"
#include "quantize/operands.h"
#include "quantize/ranges.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// ln of twice the number of codes: e^−x is under half a step of the unit range.
float saturation(Element element) { return static_cast<float>(bits_of(element) + 1) * std::log(2.0F); }

// How far below the greatest logit all the others together count for under half a step.
float softmax_reach(const Node& softmax, Element element) {
  const Shape& shape = softmax.operand(0)->shape();
  const int length = shape.rank() > 0 && shape[-1] > 0 ? shape[-1] : 1024;
  return (saturation(element) + std::log(static_cast<float>(length))) / softmax.options.real("beta");
}

const Value& other_operand(const Node& node, const Value& operand) {
  return *node.operand(node.operand(0) == &operand ? 1 : 0);
}

// By value id: whether its elements reach an output one by one, only moved or squashed.
std::vector<bool> shown_values(const Graph& graph) {
  std::vector<bool> is_shown(graph.value_id_limit());
  for (const Value* output : graph.outputs()) is_shown[output->id()] = true;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (!picks_elements(node) && !clamp_of(node.code()) && role_of(node) < Role::kUnitRange) continue;
    if (std::ranges::none_of(node.results(),
                             [&](const Value* result) -> bool { return is_shown[result->id()]; }))
      continue;
    for (const Value* operand : activation_operands(node)) is_shown[operand->id()] = true;
  }
  return is_shown;
}

}  // namespace

NeededRanges::NeededRanges(const CalibratedGraph& subject, const RangeSettings& settings, Element element)
    : subject_(subject), settings_(settings), element_(element), entries_(subject.graph.value_id_limit()) {
  const Graph& graph = subject.graph;
  const std::vector<bool> maskable = maskable_values(graph);
  const std::vector<bool> is_shown = shown_values(graph);
  std::vector<bool> is_data(graph.value_id_limit());
  for (const Node& node : graph.nodes()) {
    for (const int position : data_positions(node)) is_data[node.operand(position)->id()] = true;
  }
  std::vector<const Value*> sources;
  for (const Value& value : graph.values()) {
    const bool is_real_constant = value.is_constant() && value.type.element == Element::FLOAT32;
    if (!is_activation(value) && !(is_real_constant && (is_data[value.id()] || value.is_output()))) continue;
    choose(value, maskable[value.id()], is_shown[value.id()]);
    if (!value.producer()) sources.push_back(&value);
  }
  // A mask that no sample switched on still needs its room.
  for (const Node& node : graph.nodes()) {
    for (const int position : data_positions(node)) {
      if (!holds_masks(*node.operand(position)) || absorbs_masks(node)) continue;
      for (const Value* result : node.results()) entries_[result->id()].holds_masks |= maskable[result->id()];
    }
  }
  for (const Node& node : graph.nodes() | std::views::reverse) {
    for (const Value* result : node.results()) settle(*result);
  }
  for (const Value* source : sources) settle(*source);
}

Range NeededRanges::of(const Value& value) const {
  const Range range = entries_[value.id()].range;
  const std::string_view remedy = "check the data, or keep the operators around it in float32 with a qconf";
  require(!range.is_empty() || value.shape().count() <= 0 || subject_.index > 0,
          "tensor {} holds nothing but NaN, so it has no range; {}", quote(value.name), remedy);
  require(std::isfinite(range.width()), "tensor {} reaches infinity, which no scale can hold; {}",
          quote(value.name), remedy);
  return range;
}

void NeededRanges::choose(const Value& value, bool is_maskable, bool is_shown) {
  Entry& entry = entries_[value.id()];
  if (value.is_constant()) {
    const Tensor reals = as_floats(value.constant());
    const Range whole = Range::of(reals);
    entry.range = is_maskable ? range_without_masks(reals.values<float>(), whole) : whole;
    entry.holds_masks = whole.min < entry.range.min;
  } else {
    const TensorStatistics& seen = subject_.seen(value);
    entry.range = choose_range(seen, settings_, element_);
    // The rare peaks of an output, such as a detector's scores, are what it is for.
    if (is_shown && trims() && settings_.method != RangeMethod::kPercentile)
      entry.range = entry.range.united(observed_range(seen));
    entry.holds_masks = is_maskable && whole_range(seen).min < observed_range(seen).min;
    if (entry.range.is_empty() && !whole_range(seen).is_empty()) entry.range = {0, 0};
  }
}

// All its readers' results are settled.
void NeededRanges::settle(const Value& value) {
  if (value.type.element != Element::FLOAT32) return;
  Entry& entry = entries_[value.id()];
  Range told_apart = value.is_output() || !value.is_read() ? Range::everything() : Range();
  for (const Use& use : value.uses()) {
    told_apart = told_apart.united(told_apart_by(*use.node, value));
    if (entry.holds_masks) entry.mask_level = std::min(entry.mask_level, mask_level_for(*use.node, value));
  }
  // ONE's methods keep their ranges, but −∞ before a Relu is no reason to fail.

  if (!told_apart.is_empty() && (!std::isfinite(entry.range.width()) || (trims() && !value.is_constant())))
    entry.range = entry.range.clamped(told_apart);
  if (entry.holds_masks) entry.range = entry.range.united({entry.mask_level, entry.mask_level});
}

Range NeededRanges::told_apart_by(const Node& reader, const Value& operand) const {
  if (const auto clamp = clamp_of(reader.code())) return {clamp->min, clamp->max};
  if (picks_elements(reader)) {
    Range range{0, 0};
    for (const Value* result : reader.results()) range = range.united(entries_[result->id()].range);
    // Which elements these pick depends on data that calibration may not have covered.
    const bool picks = reader.code() != Code::CONCATENATION && reader.code() != Code::PACK &&
                       std::ranges::any_of(reader.operands(), [](const Value* other) {
                         return other && !other->is_constant() && !is_activation(*other);
                       });
    return picks || reader.code() == Code::TOPK_V2 ? Range::everything() : range;
  }
  const float limit = saturation(element_) + 1;
  switch (reader.code()) {
    case Code::ADD: {
      // What the other operand cannot bring back into the range of the sum.
      const Entry &sum = entries_[reader.result().id()],
                  &other = entries_[other_operand(reader, operand).id()];
      if (!clamp_of(reader.activation()) || sum.holds_masks || sum.range.is_empty()) break;
      return {sum.range.with_zero().min - other.range.with_zero().max, kInfinity};
    }
    case Code::LOGISTIC:
      return {-limit, limit};
    case Code::TANH:
      return {-limit / 2, limit / 2};
    case Code::HARD_SWISH:
      return {-3, kInfinity};
    case Code::GELU:
      return {-5, kInfinity};
    case Code::SOFTMAX: {
      // Only with one row a sample are the rows' greatest logits known.
      const Shape shape = operand.shape().settled();
      const Range tops = Range::of(subject_.seen(operand).max);
      if (!absorbs_masks(reader) || shape.rank() == 0 || shape.count() != operand.shape()[-1] ||
          tops.is_empty())
        break;
      return {std::min(tops.min - softmax_reach(reader, element_), 0.0F), kInfinity};
    }
    default:
      break;
  }
  return Range::everything();
}

float NeededRanges::mask_level_for(const Node& reader, const Value& operand) const {
  const float least = entries_[operand.id()].range.with_zero().min;
  if (absorbs_masks(reader))
    return reader.code() == Code::SOFTMAX ? least - softmax_reach(reader, element_) : least;
  float level = 0;
  for (const Value* result : reader.results()) level = std::min(level, entries_[result->id()].mask_level);
  if (shares_range(reader)) return level;
  const Range other = entries_[other_operand(reader, operand).id()].range;
  return reader.code() == Code::ADD ? level - other.with_zero().max : level;
}

}  // namespace circlet
