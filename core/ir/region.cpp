#include "ir/region.h"

#include <algorithm>
#include <unordered_set>

#include "ir/evaluator.h"
#include "ir/operator.h"
#include "support/text.h"

namespace circlet {
namespace {

std::vector<Value*> values_named(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<Value*> values;
  for (const std::string& name : names) {
    values.push_back(graph.find(name));
    if (!values.back())
      fail("there is no tensor {}; convert the model to .cir to see the names", quote(name));
  }
  return values;
}

// A graph input that takes the place and the name of `value`.
Value& input_in_place_of(Graph& graph, Value& value) {
  if (value.is_input()) return value;
  Value& input = graph.add_value(value.name, value.type);
  input.type.sparsity = nullptr;
  graph.replace_all_uses(value, input);
  return input;
}

// Keeps only the graphs that the main one can reach, and renumbers them.
void remove_unreachable_graphs(Module& module) {
  std::vector<int64_t> kept{0};
  std::unordered_map<int64_t, int64_t> new_index{{0, 0}};
  const auto renumber = [&](int64_t index) {
    if (new_index.try_emplace(index, kept.size()).second) kept.push_back(index);
    return new_index[index];
  };
  std::vector<Graph> graphs;
  while (graphs.size() < kept.size()) {
    graphs.push_back(std::move(module.graphs[kept[graphs.size()]]));
    for (Node& node : graphs.back().nodes()) node.options.map_subgraphs(renumber);
  }
  module.graphs = std::move(graphs);
}

}  // namespace

std::vector<const Node*> nodes_of(const Region& region) {
  using Visited = std::monostate;
  std::vector<const Node*> nodes;
  const auto list_node = [&](const Node& node, const auto& /*operands*/) {
    nodes.push_back(&node);
    return std::vector<Visited>(node.results().size());
  };
  Evaluator<Visited>::Values visited;
  for (const Value* input : region.inputs) visited[input] = {};
  Evaluator<Visited> evaluator({.universal = list_node}, visited);
  for (const Value* output : region.outputs) evaluator.evaluate(*output);
  return nodes;
}

void remove_dead_code(Graph& graph) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) nodes.push_back(&node);
  for (Node* node : nodes | std::views::reverse) {
    if (std::ranges::none_of(node->results(), &Value::is_read) && !has_effects(*node)) graph.erase(*node);
  }
  for (auto next = graph.values().begin(); next != graph.values().end();) graph.erase_if_unused(*next++);
}

Module extract(const Module& module, const std::vector<std::string>& inputs,
               const std::vector<std::string>& outputs) {
  Module part = module;
  Graph& graph = part.main();
  if (!outputs.empty()) graph.set_outputs(values_named(graph, outputs));

  std::vector<Value*> new_inputs = values_named(graph, inputs);
  require(std::unordered_set(new_inputs.begin(), new_inputs.end()).size() == inputs.size(),
          "an input is named twice");
  for (Value*& input : new_inputs) input = &input_in_place_of(graph, *input);

  const Region region{
      0, {new_inputs.begin(), new_inputs.end()}, {graph.outputs().begin(), graph.outputs().end()}};
  const std::vector<const Node*> needed = nodes_of(region);
  const std::unordered_set<const Node*> inside(needed.begin(), needed.end());
  // Resource variables and hash tables are set up by operators that no output depends on.
  const bool uses_resources = std::ranges::contains(needed, Code::VAR_HANDLE, &Node::code) ||
                              std::ranges::contains(needed, Code::HASHTABLE, &Node::code);
  for (auto next = graph.nodes().begin(); next != graph.nodes().end() && !uses_resources;) {
    Node& node = *next++;
    if (!inside.contains(&node)) graph.erase(node);
  }

  for (const Value* input : new_inputs)
    require(input->is_read(), "the outputs do not depend on {}", quote(input->name));
  for (Value* input : graph.inputs()) {
    if (input->is_read() && !std::ranges::contains(new_inputs, input)) new_inputs.push_back(input);
  }
  graph.set_inputs(std::move(new_inputs));
  remove_dead_code(graph);

  // These describe the old interface.
  part.signatures.clear();
  std::erase_if(part.metadata, [](const Metadata& entry) { return entry.name == "TFLITE_METADATA"; });
  remove_unreachable_graphs(part);
  part.finish_edit();
  return part;
}

}  // namespace circlet
