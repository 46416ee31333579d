#include "quantize/channel_sets.h"

#include "ops/layer_geometry.h"
#include "quantize/disjoint_sets.h"
#include "quantize/operands.h"

namespace circlet {
namespace {

int channels_of(const Value& value) {
  return is_activation(value) && value.shape().rank() > 0 ? value.shape()[-1] : kDynamic;
}

// Relu6 counts, as no channel is raised past its tensor's range.
bool is_homogeneous(Activation activation) {
  return activation == Activation::NONE || activation == Activation::RELU || activation == Activation::RELU6;
}

bool reduces_within_channels(const Node& node) {
  const Shape& shape = node.operand(0)->shape();
  return node.operand(1)->is_constant() &&
         std::ranges::none_of(node.operand(1)->constant().integers(),
                              [&](int64_t axis) { return shape.axis(axis) == shape.rank() - 1; });
}

bool pads_after_channels(const Node& node) {
  if (node.operand(2) || !node.operand(1)->is_constant()) return false;
  const std::vector<int64_t> amounts = node.operand(1)->constant().integers();
  return amounts.size() >= 2 && amounts[amounts.size() - 2] == 0;
}

// The positions of the operands whose gains the node's one result takes on.
std::vector<int> carried_operands(const Node& node) {
  if (node.results().size() != 1 || !is_homogeneous(node.activation()) || channels_of(node.result()) <= 0)
    return {};
  const auto matches = [&](int position) {
    return node.operand(position) && channels_of(*node.operand(position)) == channels_of(node.result());
  };
  const auto first_if = [](bool condition) { return condition ? std::vector{0} : std::vector<int>{}; };
  switch (node.code()) {
    case Code::RELU:
    case Code::RELU6:
    case Code::LEAKY_RELU:
    case Code::PRELU:
    case Code::MAX_POOL_2D:
    case Code::AVERAGE_POOL_2D:
    case Code::RESIZE_BILINEAR:
    case Code::RESIZE_NEAREST_NEIGHBOR:
    case Code::RESHAPE:
    case Code::SQUEEZE:
    case Code::EXPAND_DIMS:
      return first_if(matches(0));
    case Code::MEAN:
    case Code::REDUCE_MAX:
      return first_if(matches(0) && reduces_within_channels(node));
    case Code::PAD:
      return first_if(channels_of(*node.operand(0)) > 0 && pads_after_channels(node));
    case Code::ADD:
    case Code::SUB:
      return matches(0) && matches(1) ? std::vector{0, 1} : std::vector<int>{};
    case Code::MUL: {
      // The gate of a squeeze-and-excitation block is the smaller operand.
      const int gated =
          node.operand(1)->shape().settled().count() > node.operand(0)->shape().settled().count() ? 1 : 0;
      return matches(gated) ? std::vector{gated} : std::vector<int>{};
    }
    default:
      return {};
  }
}

// A FULLY_CONNECTED may flatten its input.
bool reads_whole_channels(const Node& layer, const Value& input) {
  return channels_of(input) > 0 &&
         (layer.code() != Code::FULLY_CONNECTED || layer.operand(1)->shape()[-1] % channels_of(input) == 0);
}

}  // namespace

std::vector<ChannelSet> channel_sets(const Graph& graph,
                                     const std::function<bool(const Node&)>& can_rescale) {
  DisjointSets sets(graph.value_id_limit() + 1);
  const int untouchable = graph.value_id_limit();
  for (const Value* input : graph.inputs()) sets.merge(untouchable, input->id());
  for (const Value* output : graph.outputs()) sets.merge(untouchable, output->id());
  for (const Node& node : graph.nodes()) {
    const bool absorbs = is_layer(node) && can_rescale(node);
    const std::vector<int> carried = carried_operands(node);
    for (int position = 0; position < std::ssize(node.operands()); ++position) {
      const Value* operand = node.operand(position);
      if (!operand || (absorbs && operand == node.operand("input") && reads_whole_channels(node, *operand)))
        continue;
      sets.merge(std::ranges::contains(carried, position) ? node.result().id() : untouchable, operand->id());
    }
    if (!carried.empty() || (absorbs && is_homogeneous(node.activation()) && channels_of(node.result()) > 0))
      continue;
    for (const Value* result : node.results()) sets.merge(untouchable, result->id());
  }

  std::vector<ChannelSet> found;
  std::map<int, size_t> places;
  for (const Node& node : graph.nodes()) {
    for (const Value* result : node.results()) {
      if (sets.root(result->id()) == sets.root(untouchable)) continue;
      const auto [place, is_new] = places.try_emplace(sets.root(result->id()), found.size());
      ChannelSet& set = is_new ? found.emplace_back() : found[place->second];
      set.tensors.push_back(result);
      set.channels = std::max(set.channels, channels_of(*result));
    }
  }
  return found;
}

}  // namespace circlet
