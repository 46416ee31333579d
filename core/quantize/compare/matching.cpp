#include "quantize/compare/matching.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "quantize/channel_gains.h"
#include "support/text.h"

namespace circlet {
namespace {

class Names {
 public:
  explicit Names(const Graph& graph) {
    for (const Value& value : graph.values()) {
      if (const auto [entry, is_new] = values_.emplace(value.name, &value); !is_new) entry->second = nullptr;
    }
  }

  // Null unless just one tensor has the name.
  const Value* find(std::string_view name) const {
    const auto found = values_.find(name);
    return name.empty() || found == values_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, const Value*> values_;
};

bool holds_reals(const Value& value) { return is_float(value.type.element) || value.type.is_quantized(); }

bool holds_numbers(const Value& value) { return bits_of(value.type.element) > 0; }

// Axes of size 1 do not change the order of the elements.
bool line_up(Shape a, Shape b) {
  if (a.agrees_with(b)) return true;
  std::erase(a, 1);
  std::erase(b, 1);
  return a.agrees_with(b);
}

// The inputs, and the results that depend on them, in the order of execution.
std::vector<const Value*> fed_values(const Graph& graph) {
  std::vector<const Value*> values(graph.inputs().begin(), graph.inputs().end());
  std::unordered_set<const Value*> fed(values.begin(), values.end());
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(node.operands(), [&](const Value* operand) { return fed.contains(operand); }))
      continue;
    fed.insert(node.results().begin(), node.results().end());
    values.append_range(node.results());
  }
  return values;
}

std::vector<Counterparts> outputs_by_name(const Graph& first, const Graph& second) {
  const Names names(first);
  const bool is_split = second.outputs().size() > first.outputs().size();
  std::vector<Counterparts> matches;
  for (const Value* output : second.outputs()) {
    std::string_view name = output->name;
    if (!names.find(name) && name.ends_with("_Dequantize")) name = name.substr(0, name.rfind('_'));
    const Value* original = names.find(name);
    if (!original || !(original->is_output() || is_split)) return {};
    matches.push_back({original, output});
  }
  return matches;
}

std::vector<float> gains_between(const Value& value, const ChannelGains& first, const ChannelGains& second) {
  const std::vector<float> before = first.of(value.name);
  std::vector<float> gains = second.of(value.name);
  if (before == gains || value.shape().empty()) return {};
  const size_t channels = std::max(before.size(), gains.size());
  gains.resize(channels, 1);
  for (size_t c = 0; c < before.size(); ++c) gains[c] /= before[c];
  return channels == value.shape()[-1] ? gains : std::vector<float>();
}

}  // namespace

void require_same_inputs(const Graph& first, const Graph& second) {
  require(first.inputs().size() == second.inputs().size(),
          "the first model has {} inputs, but the second has {}", first.inputs().size(),
          second.inputs().size());
  for (size_t i = 0; i < first.inputs().size(); ++i) {
    const Value &a = *first.inputs()[i], &b = *second.inputs()[i];
    require(a.shape().agrees_with(b.shape()) && holds_numbers(a) == holds_numbers(b),
            "input {} ({}) is {} in the first model, but {} in the second", i, quote(a.name),
            to_string(a.type), to_string(b.type));
  }
}

std::vector<Counterparts> match_outputs(const Graph& first, const Graph& second) {
  std::vector<Counterparts> matches = outputs_by_name(first, second);
  if (matches.size() < first.outputs().size()) {
    require(first.outputs().size() == second.outputs().size(),
            "the first model has {} outputs, but the second has {}", first.outputs().size(),
            second.outputs().size());
    matches.clear();
    for (size_t i = 0; i < first.outputs().size(); ++i)
      matches.push_back({first.outputs()[i], second.outputs()[i]});
  }
  for (const auto& [a, b, gains] : matches) {
    require(line_up(a->shape(), b->shape()) && holds_numbers(*a) == holds_numbers(*b),
            "output {} is {} in the first model, but {} in the second", quote(a->name), to_string(a->type),
            to_string(b->type));
  }
  std::erase_if(matches, [](const Counterparts& match) { return !holds_numbers(*match.first); });
  require(!matches.empty(), "the models have no numeric output to compare");
  return matches;
}

std::vector<Counterparts> match_layers(const Module& first_model, const Module& second_model) {
  const Graph &first = first_model.main(), &second = second_model.main();
  const ChannelGains first_gains(first_model), second_gains(second_model);
  const Names first_names(first), names(second);
  const std::vector<const Value*> fed = fed_values(second);
  const std::unordered_set<const Value*> computed(fed.begin(), fed.end());
  std::vector<Counterparts> matches;
  for (const Value* value : fed_values(first)) {
    if (!holds_reals(*value) || !first_names.find(value->name)) continue;
    const std::string converted = value->name + (value->is_input() ? "_Quantize" : "_unconverted");
    const Value* other = first_names.find(converted) ? nullptr : names.find(converted);
    if (!other) other = names.find(value->name);
    if (!computed.contains(other) || !holds_reals(*other) || !value->shape().agrees_with(other->shape()))
      continue;
    if (!value->is_input() || other->type.is_quantized())
      matches.push_back({value, other, gains_between(*value, first_gains, second_gains)});
  }
  return matches;
}

}  // namespace circlet
