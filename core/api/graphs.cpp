// The calls that describe a model's graphs and tensors, for drawing.
#include <algorithm>
#include <cmath>

#include "api/model.h"
#include "ir/operator.h"
#include "support/text.h"

namespace circlet::api {
namespace {

std::string operand_name(const Node& node, size_t position) {
  const Operator* definition = find_definition(node.opcode);
  if (definition != nullptr && !definition->operands.empty()) {
    const std::vector<Operand>& operands = definition->operands;
    const size_t last = operands.size() - 1;
    if (position >= last && operands[last].repeats)
      return formatted("{} {}", operands[last].name, position - last);
    if (position <= last) return std::string(operands[position].name);
  }
  return formatted("operand {}", position);
}

Json json_of_options(const Options& options) {
  Json json = Json::object();
  for (size_t i = 0; i < options.values().size(); ++i) {
    const OptionField& field = options.table().fields[i];
    if (options.has(field.name)) json[field.name] = to_string(field, options.values()[i]);
  }
  return json;
}

Json outline_of(const Value& value) {
  Json json;
  json["name"] = value.name;
  json["type"] = name_of(value.type.element);
  json["constant"] = value.data.has_value();
  json["bytes"] =
      value.data ? value.data->size() : value.shape().settled().count() * bits_of(value.type.element) / 8;
  json["shape"] = value.shape();
  const Quantization& grid = value.type.quantization;
  if (!grid.scale.empty()) {
    json["quantization"] = {
        {"scale", grid.scale[0]}, {"zeroPoint", grid.zero_point_at(0)}, {"channels", grid.scale.size()}};
  }
  return json;
}

Json json_of_graph(const Graph& graph) {
  std::vector<int> positions(graph.value_id_limit());
  int count = 0;
  for (const Value& value : graph.values()) positions[value.id()] = count++;
  const auto position_of = [&](const Value* value) {
    return value != nullptr ? Json(positions[value->id()]) : Json();
  };

  const auto json_of_node = [&](const Node& node) {
    Json json;
    json["id"] = node.id();
    json["operator"] = node.opcode.name();
    if (!node.made_by.empty()) json["rule"] = node.made_by;
    json["origins"] = node.origins;
    json["subgraphs"] = node.options.subgraphs();
    json["results"] = json_array(node.results(), position_of);
    json["options"] = json_of_options(node.options);
    Json& operands = json["operands"] = Json::array();
    for (const Value* operand : node.operands()) {
      operands.push_back({{"name", operand_name(node, operands.size())}, {"tensor", position_of(operand)}});
    }
    return json;
  };
  return {{"name", graph.name},
          {"inputs", json_array(graph.inputs(), position_of)},
          {"outputs", json_array(graph.outputs(), position_of)},
          {"tensors", json_array(graph.values(), outline_of)},
          {"nodes", json_array(graph.nodes(), json_of_node)}};
}

// The request's "tensor": a name, or {subgraph, tensor}.
const Value& value_from(const Json& request) {
  const std::vector<Graph>& graphs = model_from(request)->module.graphs;
  const Json& reference = request.at("tensor");
  if (reference.is_string()) {
    for (const Graph& graph : graphs) {
      if (const Value* value = graph.find(reference.get<std::string>())) return *value;
    }
  } else if (const size_t graph = reference.at("subgraph"), position = reference.at("tensor");
             graph < graphs.size() && position < graphs[graph].values().size()) {
    return *std::next(graphs[graph].values().begin(), position);
  }
  fail("there is no tensor {}", reference.dump());
}

Json histogram_of(std::vector<float> reals) {
  constexpr int kBins = 64;
  std::erase_if(reals, [](float real) { return !std::isfinite(real); });
  if (reals.empty()) return nullptr;
  const auto [min, max] = std::ranges::minmax(reals);
  const double bins_per_unit = max > min ? kBins / (double{max} - min) : 0;
  std::vector<int> counts(kBins);
  for (const double real : reals)
    ++counts[std::min(static_cast<int>((real - min) * bins_per_unit), kBins - 1)];
  return {{"min", min}, {"max", max}, {"counts", counts}};
}

Json describe_graphs(const Json& request) {
  return json_array(model_from(request)->module.graphs, json_of_graph);
}

Json describe_tensor(const Json& request) {
  const Value& value = value_from(request);
  Json json = json_of(value);
  if (value.is_constant() && (is_float(value.type.element) || is_integer(value.type.element))) {
    if (Json histogram = histogram_of(value.constant().reals()); !histogram.is_null())
      json["histogram"] = histogram;
  }
  return json;
}

Json read_constant(const Json& request) { return json_of(value_from(request).constant()); }

const Endpoint kGraphEndpoints[] = {
    {"graphs", describe_graphs}, {"tensor", describe_tensor}, {"constant", read_constant}};

}  // namespace
}  // namespace circlet::api
