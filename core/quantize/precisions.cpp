#include "quantize/precisions.h"

#include <set>

#include "ops/layer_geometry.h"
#include "quantize/concatenations.h"
#include "quantize/normalizations.h"
#include "quantize/operands.h"
#include "quantize/ranges.h"
#include "quantize/runtimes.h"
#include "quantize/tables.h"
#include "quantize/whole_numbers.h"
#include "support/text.h"

namespace circlet {
namespace {

using enum schema::TensorType;
using Place = std::pair<int, int>;

Precision checked(Precision precision, Target target) {
  require_types(target, precision.activations, precision.weights);
  return precision;
}

Precision precision_of(const LayerSettings& layer, const QuantizeSettings& settings) {
  Element weights = layer.activations;
  if (weights == INT16 && is_tflite(rules_for(settings))) weights = INT8;
  if (weights == UINT8 && settings.weights_only) weights = INT8;
  return {settings.weights_only ? FLOAT32 : layer.activations, layer.weights.value_or(weights),
          layer.granularity, settings.block_size};
}

// The entry's own names, or else the one list of alternates that the model has.
const std::vector<std::string>& names_in_model(const LayerSettings& layer,
                                               const std::map<std::string, Place>& places) {
  const auto is_known = [&](const std::string& name) { return places.contains(name); };
  const auto unknown = std::ranges::find_if_not(layer.names, is_known);
  if (unknown == layer.names.end()) return layer.names;
  std::vector<std::string> labels;
  for (const auto& [label, names] : layer.alternates) {
    if (std::ranges::all_of(names, is_known)) labels.push_back(label);
  }
  require(!labels.empty(),
          "the qconf names {}, which no operator writes; name a layer by its output tensor, as it is after "
          "any optimisation",
          quote(*unknown));
  require(labels.size() == 1, "the qconf's alternates {} all fit the model; keep one",
          join(labels, " and ", quote));
  return layer.alternates.at(labels[0]);
}

std::vector<Element> interface_types(std::string_view side, const std::vector<Value*>& values,
                                     const std::vector<Element>& asked, const QuantizeSettings& settings) {
  require(asked.size() <= 1 || asked.size() == values.size(),
          "{} {} types are given for {} {}s; give one for all, or one for each", asked.size(), side,
          values.size(), side);
  const Element usual = settings.target == Target::kTfliteMicro ? settings.activation_type() : FLOAT32;
  std::vector<Element> types;
  for (const Value* value : values) {
    const Element own = value->type.element;
    const Element type = asked.empty() ? usual : asked[asked.size() == 1 ? 0 : types.size()];
    if (own == FLOAT32) {
      require(type == FLOAT32 || type == UINT8 || type == INT8 || type == INT16,
              "{} {} can become float32, uint8, int8 or int16, but not {}", side, quote(value->name),
              name_of(type));
      require(type == FLOAT32 || !settings.weights_only,
              "{} {} stays float32 when only weights are quantized", side, quote(value->name));
    } else {
      require(asked.size() <= 1 || type == own, "{} {} is {} and cannot become {}", side, quote(value->name),
              name_of(own), name_of(type));
    }
    types.push_back(own == FLOAT32 ? type : own);
  }
  return types;
}

bool is_real(const Value* value) { return value && value->type.element == FLOAT32; }

// Conversions, and what reads only shapes, take any type as it comes.
bool computes_with_reals(const Node& node) {
  const Operator* definition = find_definition(node.opcode);
  if (node.code() == Code::QUANTIZE || node.code() == Code::DEQUANTIZE) return false;
  if (definition && definition->reads_only_shapes) return false;
  return std::ranges::any_of(node.operands(), is_real) || std::ranges::any_of(node.results(), is_real);
}

// A tensor that is always written, and never held a number, has no range: that is an error later.
bool was_reached(const CalibratedGraph& subject, const Node& node) {
  const auto was_seen = [&](const Value* value) {
    return !is_activation(*value) || (subject.index == 0 && value->shape().count() != kDynamic) ||
           value->shape().count() == 0 || !whole_range(subject.seen(*value)).is_empty();
  };
  return std::ranges::all_of(activation_operands(node), was_seen) &&
         std::ranges::all_of(node.results(), was_seen);
}

bool is_scalar_arithmetic(const Node& node) {
  return std::ranges::all_of(node.operands(),
                             [](const Value* operand) { return !operand || operand->shape().count() == 1; });
}

// One note for each kind of operator and reason.
class FloatNotes {
 public:
  void add(const CalibratedGraph& subject, const Node& node, const std::string& reason) {
    const std::string name = node.results().empty() ? "" : subject.key_of(node.result());
    ++groups_.try_emplace({node.opcode.name(), reason}, name, 0).first->second.second;
  }

  void write(std::vector<Note>& notes) const {
    for (const auto& [kind, group] : groups_) {
      const auto& [first, count] = group;
      notes.push_back({Note::Kind::kStaysFloat, first,
                       formatted("{} {}{} {} float: {}.", kind.first, quote(first), and_more(count - 1),
                                 count > 1 ? "stay" : "stays", kind.second)});
    }
  }

 private:
  std::map<std::pair<std::string, std::string>, std::pair<std::string, int>> groups_;
};

void keep_normalizations_float(const CalibratedGraph& subject, const Requests& requests,
                               std::vector<Precision>& precisions, std::vector<Note>& notes) {
  std::vector<const Value*> roots;
  for (const Node& node : subject.graph.nodes()) {
    const Precision wanted = requests.of(subject.index, node);
    if (wanted.is_float() || requests.is_named(subject.index, node)) continue;
    const std::vector<const Node*> parts = fragile_normalization(subject, node, wanted.activations);
    if (!parts.empty()) roots.push_back(&node.result());
    for (const Node* part : parts) {
      if (!requests.is_named(subject.index, *part)) precisions[part->id()] = {};
    }
  }
  if (roots.empty()) return;
  notes.push_back(
      {Note::Kind::kStaysFloat, subject.key_of(*roots[0]),
       formatted("Normalisation stays float around {}{}, as its variance would get too few codes.",
                 quote(roots[0]->name), and_more(roots.size() - 1))});
}

// Values that are only moved or squashed between float operators gain nothing from being rounded on the way.
void keep_bridges_float(const Graph& graph, const std::function<bool(const Node&)>& is_free,
                        bool has_float_outputs, std::vector<Precision>& precisions) {
  const auto works_in_float = [&](const Node& node) {
    return precisions[node.id()].is_float() && computes_with_reals(node);
  };
  std::vector<bool> follows_floats(graph.node_id_limit()), follows_inputs(graph.node_id_limit());
  for (const Node& node : graph.nodes()) {
    const bool moves = role_of(node) == Role::kMovesValues;
    if (!is_free(node) || !(moves || role_of(node) >= Role::kUnitRange)) continue;
    const auto all_operands = [&](const auto& holds) {
      return std::ranges::all_of(data_positions(node),
                                 [&](int position) { return holds(*node.operand(position)); });
    };
    follows_floats[node.id()] = all_operands([&](const Value& operand) {
      return operand.producer() &&
             (works_in_float(*operand.producer()) || follows_floats[operand.producer()->id()]);
    });
    follows_inputs[node.id()] =
        moves && all_operands([&](const Value& operand) {
          return operand.is_input() || (operand.producer() && follows_inputs[operand.producer()->id()]);
        });
  }
  for (const Node& node : graph.nodes() | std::views::reverse) {
    const bool feeds_floats = std::ranges::all_of(node.results(), [&](const Value* result) {
      return (!result->is_output() || (has_float_outputs && follows_floats[node.id()])) &&
             std::ranges::all_of(result->uses(), [&](const Use& use) { return works_in_float(*use.node); });
    });
    if (feeds_floats && (follows_floats[node.id()] || follows_inputs[node.id()])) precisions[node.id()] = {};
  }
}

}  // namespace

Requests::Requests(const Module& module, const QuantizeSettings& settings)
    : target_(settings.target),
      default_(checked(
          {settings.activation_type(), settings.weight_type(), settings.granularity, settings.block_size},
          settings.target)) {
  if (settings.layers.empty()) return;
  std::map<std::string, Place> places;
  for (int index = 0; index < std::ssize(module.graphs); ++index) {
    const std::vector<std::string> names = unique_names(module.graphs[index]);
    for (const Node& node : module.graphs[index].nodes()) {
      for (const Value* result : node.results())
        places[statistics_key(index, names[result->id()])] = {index, node.id()};
    }
  }
  std::set<std::string> taken;
  for (const LayerSettings& layer : settings.layers) {
    for (const std::string& name : names_in_model(layer, places)) {
      require(taken.insert(name).second, "the qconf names {} twice", quote(name));
      named_[places.at(name)] =
          in_context([&] { return "layer " + quote(name); },
                     [&] { return checked(precision_of(layer, settings), settings.target); });
    }
  }
}

Precision Requests::of(int graph, const Node& node) const {
  Precision precision = is_named(graph, node) ? named_.at({graph, node.id()}) : default_;
  if (has_channel_scales(target_, node.code(), precision.activations)) return precision;
  // With float activations, onert has GGML's blocks instead.
  if (precision.is_float() && precision.granularity == Granularity::kChannel && precision.block_size == 0 &&
      (precision.weights == INT8 || precision.weights == INT4))
    precision.block_size = 32;
  precision.granularity = Granularity::kLayer;
  return precision;
}

std::vector<Element> input_types(const Module& module, const QuantizeSettings& settings) {
  return interface_types("input", module.main().inputs(), settings.input_types, settings);
}

std::vector<Element> output_types(const Module& module, const QuantizeSettings& settings) {
  return interface_types("output", module.main().outputs(), settings.output_types, settings);
}

std::string obstacle_to(Precision precision, const Node& node, Target rules) {
  if (role_of(node) == Role::kStaysFloat) return "it has no quantized form";
  if (is_layer(node) && data_positions(node).empty()) return "its input is not float32";
  const Operator& definition = definition_of(node);
  for (int i = 0; i < std::ssize(node.operands()); ++i) {
    const Value* value = node.operand(i);
    const Operand& operand = definition.operand_at(i);
    if (value && value->is_variable) return "it keeps state";
    if (value && !value->is_constant() &&
        (operand.kind == Operand::Kind::kWeights || operand.kind == Operand::Kind::kBias))
      return formatted("its operand '{}' is not a constant", operand.name);
  }
  if (!precision.is_float() && !has_kernel(rules, node, precision.activations))
    return formatted("{} has no {} kernel for it", name_of(rules), name_of(precision.activations));
  return "";
}

std::vector<Precision> choose_precisions(const CalibratedGraph& subject, const Requests& requests,
                                         const QuantizeSettings& settings, std::span<const Element> outputs,
                                         std::vector<Note>& notes) {
  const Graph& graph = subject.graph;
  const std::vector<bool> must_be_whole = whole_number_values(subject);
  const auto obstacle = [&](Precision precision, const Node& node) -> std::string {
    const std::string reason = obstacle_to(precision, node, rules_for(settings));
    if (!reason.empty() || precision.is_float()) return reason;
    if (subject.index > 0 && is_scalar_arithmetic(node))
      return "a single number in a subgraph may count the turns of a loop";
    if (!was_reached(subject, node)) return "no calibration sample reached it";
    const auto overflows = [&](const Value* result) {
      return must_be_whole[result->id()] && outnumber_codes(subject.seen(*result), precision.activations);
    };
    return std::ranges::any_of(node.results(), overflows)
               ? "its whole numbers must stay exact, and outnumber the codes"
               : "";
  };

  std::vector<Precision> precisions(graph.node_id_limit());
  FloatNotes float_notes;
  for (const Node& node : graph.nodes()) {
    const Precision wanted = requests.of(subject.index, node);
    const bool has_weights = is_layer(node) || holds_weights(node);
    if (!computes_with_reals(node) || (wanted.is_float() && (wanted.weights == FLOAT32 || !has_weights)))
      continue;
    const bool takes_codes =
        !wanted.is_float() || is_layer(node) || (is_table_lookup(node) && wanted.weights != INT16);
    const std::string reason =
        takes_codes ? obstacle(wanted, node) : "it cannot mix quantized constants with float activations";
    if (reason.empty()) {
      precisions[node.id()] = wanted;
    } else {
      float_notes.add(subject, node, reason);
    }
  }
  float_notes.write(notes);
  if (settings.weights_only || settings.insists_on_integers || settings.target == Target::kTfliteMicro)
    return precisions;

  const auto is_free = [&](const Node& node) { return !requests.is_named(subject.index, node); };
  keep_normalizations_float(subject, requests, precisions, notes);
  keep_bridges_float(graph, is_free, std::ranges::contains(outputs, FLOAT32), precisions);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != FLOAT32) continue;
    for (const Node* node : joins_of_unlike_parts(subject, *graph.outputs()[i])) {
      if (is_free(*node) && precisions[node->id()].activations != INT16) precisions[node->id()] = {};
    }
  }
  return precisions;
}

}  // namespace circlet
