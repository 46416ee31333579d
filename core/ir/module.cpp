#include "ir/module.h"

#include <unordered_set>

namespace circlet {

size_t Module::operator_count() const {
  size_t count = 0;
  for (const Graph& graph : graphs) count += graph.nodes().size();
  return count;
}

void Module::record_sources() {
  sources.clear();
  for (Graph& graph : graphs) {
    for (Node& node : graph.nodes()) {
      node.origins = {static_cast<int>(sources.size())};
      sources.push_back(node.results().empty() ? node.opcode.name() : node.result().name);
    }
  }
}

void Module::finish_edit() {
  for (Graph& graph : graphs) make_names_unique(graph);
  std::erase_if(metadata, [](const Metadata& entry) {
    return entry.name == "ONE_execution_plan_table" || entry.name == "ONE_op_table" ||
           entry.name == "ONE_source_table" || entry.name == "OfflineMemoryAllocation";
  });
}

std::vector<std::string> unique_names(const Graph& graph) {
  std::vector<std::string> names(graph.value_id_limit());
  std::unordered_set<std::string_view> taken(graph.values().size());
  const auto claim = [&](const Value& value, const std::string& name) {
    if (!names[value.id()].empty() || name.empty() || taken.contains(name)) return;
    taken.insert(names[value.id()] = name);
  };
  for (const Value* input : graph.inputs()) claim(*input, input->name);
  for (const Value* output : graph.outputs()) claim(*output, output->name);
  for (const Value& value : graph.values()) claim(value, value.name);
  for (const Value& value : graph.values()) {
    for (int suffix = value.id(); names[value.id()].empty(); ++suffix) {
      claim(value, formatted("{}_{}", value.name.empty() ? "tensor" : value.name, suffix));
    }
  }
  return names;
}

void make_names_unique(Graph& graph) {
  std::vector<std::string> names = unique_names(graph);
  for (Value& value : graph.values()) value.name = std::move(names[value.id()]);
}

}  // namespace circlet
