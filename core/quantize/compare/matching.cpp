#include "quantize/compare/matching.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "ir/operator.h"
#include "ops/layer_geometry.h"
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

// Looks through a Dequantize. Empty unless the weights are constant.
std::optional<Tensor> weights_of(const Node* layer) {
  if (!layer || !is_layer(*layer)) return std::nullopt;
  const Value* weights = layer->operand(1);
  if (weights->producer() && weights->producer()->code() == Code::DEQUANTIZE)
    weights = weights->producer()->operand(0);
  return weights->is_constant() ? std::optional(weights->constant()) : std::nullopt;
}

// With x₂ = g·x₁ and y₂ = h·y₁, the weights are w₂ = h·w₁ / g. Solves that for h by least squares. Empty if
// rounding can explain the difference.
std::vector<float> output_gains(const Tensor& first, const Tensor& second, bool is_depthwise,
                                std::span<const float> input_gains) {
  constexpr double kBeyondRounding = 1.3;
  const std::vector<float> w1 = first.reals(), w2 = second.reals();
  const size_t outputs = first.shape()[is_depthwise ? -1 : 0], last = first.shape()[-1];
  if (!input_gains.empty() && last % input_gains.size() != 0) return {};
  std::vector<double> product(outputs), square(outputs);
  for (size_t i = 0; i < w1.size(); ++i) {
    const size_t output = is_depthwise ? i % last : i / (w1.size() / outputs);
    const size_t input = is_depthwise ? output * input_gains.size() / last : i;
    const double gain = input_gains.empty() ? 1 : input_gains[input % input_gains.size()];
    // Weighted as w₂ is stored, since its rounding error is the same for all inputs.
    const double expected = w1[i] / gain;
    product[output] += expected * w2[i];
    square[output] += expected * expected;
  }
  std::vector<float> gains(outputs, 1);
  size_t rescaled = 0;
  for (size_t o = 0; o < outputs; ++o) {
    if (product[o] > 0) gains[o] = static_cast<float>(product[o] / square[o]);
    rescaled += gains[o] > kBeyondRounding || gains[o] < 1 / kBeyondRounding;
  }
  return rescaled * 8 > outputs ? gains : std::vector<float>();
}

void find_gains(std::vector<Counterparts>& matches) {
  std::unordered_map<const Value*, std::span<const float>> known;
  for (Counterparts& match : matches) {
    const Node* node = match.first->producer();
    if (!node || match.first->is_output() || match.first->shape().empty()) continue;
    const auto w1 = weights_of(node), w2 = weights_of(match.second->producer());
    if (w1 && w2 && w1->shape() == w2->shape() && w1->count() > 0) {
      match.gains =
          output_gains(*w1, *w2, node->code() == Code::DEPTHWISE_CONV_2D, known[node->operand("input")]);
    } else if (!is_layer(*node)) {
      match.gains.assign_range(known[node->operand(0)]);
    }
    if (match.gains.size() != match.first->shape()[-1]) match.gains.clear();
    known[match.first] = match.gains;
  }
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

std::vector<Counterparts> match_layers(const Graph& first, const Graph& second) {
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
    if (!value->is_input() || other->type.is_quantized()) matches.push_back({value, other});
  }
  find_gains(matches);
  return matches;
}

}  // namespace circlet
