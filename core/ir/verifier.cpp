#include "ir/verifier.h"

#include <algorithm>

#include "support/limits.h"
#include "support/text.h"

namespace circlet {
namespace {

void verify_value(const Value& value) {
  const Type& type = value.type;
  require(!name_of(type.element).empty(), "element type {} is unknown", std::to_underlying(type.element));
  require(type.shape.rank() <= limits::kRank, "rank {} is past the limit of {}", type.shape.rank(),
          limits::kRank);
  require(!value.is_input() || !value.producer(), "an operator writes to this input");
  require(!value.data || (!value.producer() && !value.is_input()), "it is both a constant and computed");

  const Quantization& quantization = type.quantization;
  if (type.is_quantized() && quantization.is_per_channel() && type.shape.is_ranked()) {
    const int channels = type.shape[quantization.axis];
    require(channels == kDynamic || channels == quantization.scale.size(),
            "it has {} scales for the {} channels of axis {}", quantization.scale.size(), channels,
            quantization.axis);
  }
  if (quantization.blocks) {
    quantization.blocks->scales.tensor.checked();
    if (quantization.blocks->zero_points) quantization.blocks->zero_points->tensor.checked();
  }
  if (value.data && !is_opaque(type, value.stored)) Tensor{type, *value.data}.checked();
}

void verify_graph(const Graph& graph, size_t graph_count) {
  for (const Value& value : graph.values()) {
    in_context([&] { return "tensor " + quote(value.name); }, [&] { verify_value(value); });
  }
  std::vector<bool> has_run(graph.node_id_limit());
  for (const Node& node : graph.nodes()) {
    for (const Value* operand : node.operands()) {
      if (operand && operand->producer() && !has_run[operand->producer()->id()]) {
        fail("{} reads {} before it is computed", describe(node), quote(operand->name));
      }
    }
    for (const int64_t index : node.options.subgraphs()) {
      if (index < 0 || index >= graph_count)
        fail("{} calls subgraph {}, which does not exist", describe(node), index);
    }
    has_run[node.id()] = true;
  }
}

// The length of the longest chain of calls from a graph, which `heights` remembers.
int call_height(const Module& module, int64_t index, int depth, std::vector<int>& heights) {
  require(depth + heights[index] <= limits::kSubgraphNesting,
          "subgraph {} calls itself, or calls are nested past the limit of {}", index,
          limits::kSubgraphNesting);
  if (heights[index] > 0) return heights[index];
  int height = 1;
  for (const Node& node : module.graphs[index].nodes()) {
    for (const int64_t callee : node.options.subgraphs()) {
      height = std::max(height, 1 + call_height(module, callee, depth + 1, heights));
    }
  }
  return heights[index] = height;
}

void verify_signature(const Module& module, const Signature& signature) {
  require(signature.graph >= 0 && signature.graph < std::ssize(module.graphs), "subgraph {} does not exist",
          signature.graph);
  const auto check = [](const std::vector<Signature::Alias>& aliases, const std::vector<Value*>& values) {
    for (const auto& [name, position] : aliases) {
      require(position >= 0 && position < std::ssize(values), "{} names no input or output of its subgraph",
              quote(name));
    }
  };
  check(signature.inputs, module.graphs[signature.graph].inputs());
  check(signature.outputs, module.graphs[signature.graph].outputs());
}

}  // namespace

bool is_opaque(const Type& type, const StoredTraits& stored) {
  return stored.huffman_coded || type.element == Element::RESOURCE || type.element == Element::VARIANT;
}

void verify(const Module& module) {
  require(!module.graphs.empty(), "the model has no subgraph");
  require(module.operator_count() <= limits::kOperators, "{} operators are past the limit of {}",
          module.operator_count(), limits::kOperators);
  verify_graph(module.main(), module.graphs.size());
  for (size_t i = 1; i < module.graphs.size(); ++i) {
    in_context([&] { return formatted("subgraph {}", i); },
               [&] { verify_graph(module.graphs[i], module.graphs.size()); });
  }
  std::vector<int> heights(module.graphs.size());
  for (size_t i = 0; i < module.graphs.size(); ++i) call_height(module, i, 0, heights);
  for (const Signature& signature : module.signatures) {
    in_context([&] { return "signature " + quote(signature.key); },
               [&] { verify_signature(module, signature); });
  }
}

}  // namespace circlet
