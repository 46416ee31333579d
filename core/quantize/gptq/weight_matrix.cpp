#include "quantize/gptq/weight_matrix.h"

#include <algorithm>
#include <unordered_map>

#include "ops/layer_geometry.h"

namespace circlet {
namespace {

bool has_weight_matrix(const Node& node) {
  const Value* weights = constant_weights(node);
  if (!weights || weights->shape().rank() != (node.code() == Code::FULLY_CONNECTED ? 2 : 4)) return false;
  const Value* input = node.operand("input");
  return weights->shape().count() > 0 && input && !input->is_constant() && !input->is_variable;
}

bool read_same_patches(const Node& a, const Node& b) {
  const auto window = [](const Node& layer) {
    Options options = layer.options;
    if (options.has("fused_activation_function")) options.set("fused_activation_function", Activation::NONE);
    if (options.has("depth_multiplier")) options.set("depth_multiplier", 1);
    Shape kernel = layer.operand(1)->shape();
    kernel[WeightMatrix(layer).is_depthwise ? -1 : 0] = 1;
    return std::tuple(options, kernel, layer.custom_options, layer.operand(0));
  };
  return a.opcode == b.opcode && window(a) == window(b);
}

}  // namespace

WeightMatrix::WeightMatrix(const Node& layer) : is_depthwise(layer.code() == Code::DEPTHWISE_CONV_2D) {
  const Shape &weights = constant_weights(layer)->shape(), &input = layer.operand("input")->shape();
  rows = weights[is_depthwise ? -1 : 0];
  depth = static_cast<int>(weights.count() / rows);
  const int channels = input.rank() == 4 && input[-1] > 0 ? input[-1] : weights[-1];
  groups = is_depthwise ? channels : layer.code() == Code::CONV_2D ? channels / weights[-1] : 1;
  require(groups > 0 && rows % groups == 0, "{}: the filter {} does not fit an input of {} channels",
          describe(layer), to_string(weights), channels);
}

const Value* constant_weights(const Node& node) {
  const Value* weights = is_layer(node) ? node.operand(1) : nullptr;
  if (weights && weights->producer() && weights->producer()->code() == Code::DEQUANTIZE)
    weights = weights->producer()->operand(0);
  return weights && weights->is_constant() ? weights : nullptr;
}

std::vector<Siblings> sibling_layers(const Graph& graph) {
  std::vector<Siblings> families;
  std::unordered_map<const Value*, std::vector<size_t>> readers;
  for (const Node& node : graph.nodes()) {
    if (!has_weight_matrix(node)) continue;
    std::vector<size_t>& known = readers[node.operand("input")];
    const auto found =
        std::ranges::find_if(known, [&](size_t i) { return read_same_patches(*families[i][0], node); });
    if (found != known.end()) {
      families[*found].push_back(&node);
    } else {
      known.push_back(families.size());
      families.push_back({&node});
    }
  }
  return families;
}

}  // namespace circlet
