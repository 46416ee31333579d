#include "quantize/compare/noise_sources.h"

#include <cmath>

#include "kernels/matrix.h"
#include "quantize/compare/comparator.h"
#include "quantize/gptq/hessians.h"
#include "quantize/operands.h"
#include "quantize/trials.h"
#include "quantize/weights.h"

namespace circlet {
namespace {

// In multiply-adds, for all measurements together.
constexpr double kRankingWork = 2e11;

template <class Item>
std::vector<Item*> by_id(auto&& items, int limit) {
  std::vector<Item*> table(limit);
  for (Item& item : items) table[item.id()] = &item;
  return table;
}

// Its results have the codes of its data, and so no noise of their own.
bool only_moves_codes(const Node& node) {
  return picks_elements(node) && activation_operands(node).size() == 1;
}

// The writer, the readers, and the readers of whatever these only move.
std::vector<const Node*> nodes_around(const Value& value) {
  std::vector<const Node*> nodes;
  if (value.producer()) nodes.push_back(value.producer());
  std::vector<const Value*> forms{&value};
  for (size_t i = 0; i < forms.size(); ++i) {
    for (const Use& use : forms[i]->uses()) {
      if (use.node->results().empty() || std::ranges::contains(nodes, use.node)) continue;
      nodes.push_back(use.node);
      if (only_moves_codes(*use.node)) forms.append_range(use.node->results());
    }
  }
  return nodes;
}

// Σ rᵀHr over the rows r.
double quadratic_sum(const kernels::Matrix& rows, const Moments* moments) {
  const size_t count = static_cast<size_t>(rows.rows) * rows.columns;
  std::vector<float> product(rows.data, rows.data + count);
  if (moments)
    kernels::multiply(rows, {moments->gram.data(), rows.columns, rows.columns},
                      {product.data(), rows.rows, rows.columns});
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += double{product[i]} * rows.data[i];
  return sum;
}

void round_activation(Graph& graph, Value& value, const Type& rounded) {
  Node* next = value.producer() ? graph.node_after(*value.producer()) : &graph.nodes().front();
  Value &codes = graph.add_value("", rounded), &reals = graph.add_value(value.name, value.type);
  graph.replace_all_uses(value, reals);
  value.name.clear();
  graph.add_node(Code::QUANTIZE, {&value}, {&codes}, next);
  graph.add_node(Code::DEQUANTIZE, {&codes}, {&reals}, next);
}

void round_weights_like(Graph& graph, Node& layer, const Node& plain) {
  layer.options = plain.options;
  layer.set_operand(1, &graph.add_constant("", plain.operand(1)->constant()));
  layer.set_operand(bias_position(layer), &graph.add_constant("", Tensor::list(bias_of(plain))));
}

Module rounded_plainly(const Draft& draft) {
  QuantizeSettings settings = draft.settings;
  // The share that GPTQ leaves is of the error before any correction.
  if (!draft.gains.empty()) settings.correct_biases = false;
  return quantize(draft.model, draft.statistics, settings).module;
}

}  // namespace

NoiseRanking::NoiseRanking(const Draft& draft, std::span<const Sample> samples, bool weights_only)
    : draft_(draft), plain_(rounded_plainly(draft)) {
  for (int graph = 0; graph < std::ssize(plain_.graphs); ++graph) list_sources(graph, weights_only);
  if (samples.empty() || sources_.empty()) return;
  // Both models run. In a large model, neighbours are measured together, so that time stays linear in depth.
  const double runs = kRankingWork / (2 * work_of(draft.model)), count = static_cast<double>(sources_.size());
  samples_ = spread_evenly(samples, static_cast<size_t>(std::clamp(runs / count, 2.0, 32.0)));
  together_ = static_cast<size_t>(std::ceil(count / std::clamp(runs / 2, 48.0, 256.0)));
}

// The quantizer keeps the ids of nodes and values.
void NoiseRanking::list_sources(int graph, bool weights_only) {
  const Graph& quantized = plain_.graphs[graph];
  const auto& nodes =
      plain_nodes_.emplace_back(by_id<const Node>(quantized.nodes(), quantized.node_id_limit()));
  const auto values = by_id<const Value>(quantized.values(), quantized.value_id_limit());
  const auto add_activation = [&](const Value& value) {
    const Value* form = values[value.id()];
    if (weights_only || !is_activation(value) || !form) return;
    for (const Use& use : std::span(form->uses())) {
      if (!form->type.is_quantized() && use.node->code() == Code::QUANTIZE) form = &use.node->result();
    }
    if (form->type.is_quantized())
      sources_.push_back({graph, &value, false, form->type, nodes_around(value)});
  };
  for (const Value* input : draft_.model.graphs[graph].inputs()) add_activation(*input);
  for (const Node& node : draft_.model.graphs[graph].nodes()) {
    const Value* weights = constant_weights(node);
    if (weights && is_float(weights->type.element) && nodes[node.id()]->operand(1)->type.is_quantized())
      sources_.push_back({graph, &node.result(), true, nodes[node.id()]->operand(1)->type, {&node}});
    if (only_moves_codes(node)) continue;
    for (const Value* result : node.results()) add_activation(*result);
  }
}

double NoiseRanking::share_left(const NoiseSource& source) const {
  const auto gain = std::ranges::find(draft_.gains, statistics_key(source.graph, source.tensor->name),
                                      &RoundingGain::tensor);
  return source.is_weights && gain != draft_.gains.end() ? gain->share_left : 1;
}

double NoiseRanking::noise_by_hessian(const NoiseSource& source) const {
  const Node& layer = *source.tensor->producer();
  const WeightMatrix matrix(layer);
  const WeightRows exact(layer);
  std::vector<float> delta = WeightRows(*plain_nodes_[source.graph][layer.id()]).matrix.reals();
  const float* weights = exact.matrix.values<float>().data();
  for (size_t i = 0; i < delta.size(); ++i) delta[i] -= weights[i];

  const std::vector<Moments> groups =
      recorded_moments(draft_.statistics, statistics_key(source.graph, source.tensor->name), matrix);
  double signal = 0, noise = 0;
  for (int g = 0; g < matrix.groups; ++g) {
    const size_t first = static_cast<size_t>(g) * matrix.group_rows() * matrix.depth;
    const Moments* moments = groups.empty() ? nullptr : &groups[g];
    signal += quadratic_sum({weights + first, matrix.group_rows(), matrix.depth}, moments);
    noise += quadratic_sum({&delta[first], matrix.group_rows(), matrix.depth}, moments);
  }
  return signal > 0 && std::isfinite(noise) ? noise / signal : 0;
}

double NoiseRanking::noise_at_outputs(std::span<const NoiseSource> sources) const {
  Module probe = draft_.model;
  std::vector<std::vector<Value*>> values;
  for (Graph& graph : probe.graphs) values.push_back(by_id<Value>(graph.values(), graph.value_id_limit()));
  for (const NoiseSource& source : sources) {
    Graph& graph = probe.graphs[source.graph];
    Value& value = *values[source.graph][source.tensor->id()];
    source.is_weights
        ? round_weights_like(graph, *value.producer(), *plain_nodes_[source.graph][value.producer()->id()])
        : round_activation(graph, value, source.rounded);
  }
  return std::pow(10, -compare(draft_.model, probe, samples_).sqnr / 10);
}

bool NoiseRanking::step() {
  const std::span<NoiseSource> sources =
      std::span(sources_).subspan(next_, std::min(together_, sources_.size() - next_));
  if (sources.empty()) return false;
  const double noise = samples_.empty() ? noise_by_hessian(sources[0]) : noise_at_outputs(sources);
  // Noise is four times as much for each bit less.
  const auto weight = [](const NoiseSource& source) { return std::pow(4, -bits_of(source.rounded.element)); };
  double all = 0;
  for (const NoiseSource& source : sources) all += weight(source);
  for (NoiseSource& source : sources) source.noise = noise * weight(source) / all * share_left(source);
  next_ += sources.size();
  return true;
}

}  // namespace circlet
