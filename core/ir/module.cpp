#include "ir/module.h"

#include <unordered_set>

namespace circlet {
namespace {

// ONE's runtime refuses a Reshape that has its sizes only as an option. Early converters wrote a scalar as
// [0].
void add_reshape_operands(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.code() != Code::RESHAPE || node.operand(1) || !node.options.has("new_shape") ||
        node.results().empty())
      continue;
    std::vector<int64_t> sizes = node.options.integers("new_shape");
    if (sizes == std::vector<int64_t>{0} && node.result().shape().empty()) sizes.clear();
    node.set_operand(1, &graph.add_constant(node.result().name + "/shape",
                                            Tensor::list(std::vector<int>(sizes.begin(), sizes.end()))));
  }
}

}  // namespace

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
  for (Graph& graph : graphs) {
    add_reshape_operands(graph);
    make_names_unique(graph);
  }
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
