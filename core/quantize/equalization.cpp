#include "quantize/equalization.h"

#include <cmath>

#include "ops/layer_geometry.h"
#include "quantize/channel_gains.h"
#include "quantize/channel_sets.h"
#include "quantize/operands.h"
#include "quantize/ranges.h"

#include "quantize/weights.h"

namespace circlet {
namespace {

constexpr float kMostOctaves = 4;
// A reader that mixes channels has one scale for all its columns, so what the input gains its weights lose.
constexpr float kStrengthBeforeMixing = 0.75;

// Divides each weight by the gain of the input channel that it reads.
void divide_columns(const Node& layer, std::span<const float> gains, std::span<float> rows) {
  const size_t outputs = layer.result().shape()[-1], depth = rows.size() / outputs;
  const size_t run = layer.code() == Code::DEPTHWISE_CONV_2D ? 1
                     : layer.code() == Code::FULLY_CONNECTED ? gains.size()
                                                             : layer.operand(1)->shape()[-1];
  const size_t group_outputs = outputs / (gains.size() / run);
  for (size_t output = 0; output < outputs; ++output) {
    const std::span<const float> own = gains.subspan(output / group_outputs * run, run);
    for (size_t start = output * depth; start < (output + 1) * depth; start += run) {
      for (size_t i = 0; i < run; ++i) rows[start + i] /= own[i];
    }
  }
}

// A channel's extremes are less sure the fewer the samples. And a raised channel meets the limit of a Relu6
// sooner, which only a layer with more than 8 bits would notice.
float headroom_for(const Statistics& statistics, const QuantizeSettings& settings) {
  const bool has_wide_layers = bits_of(settings.activation_type()) > 8 || settings.target_sqnr;
  return (1 + 3.0F / static_cast<float>(statistics.samples)) * (has_wide_layers ? 1.5F : 1);
}

class Equalizer {
 public:
  Equalizer(Module& module, Statistics& statistics, const QuantizeSettings& settings)
      : module_(module),
        graph_(module.main()),
        statistics_(statistics),
        requests_(module, settings),
        headroom_(headroom_for(statistics, settings)),
        gains_(graph_.value_id_limit()) {}

  bool run() {
    ChannelGains record(module_);
    bool has_changed = false;
    // Weights that layers share stay one tensor.
    const auto can_rescale = [&](const Node& layer) {
      return has_one_reader(*layer.operand(1)) && requests_.of(0, layer).weights != Element::FLOAT32 &&
             obstacle_to({}, layer, Target::kAny).empty();
    };
    for (const ChannelSet& set : channel_sets(graph_, can_rescale)) {
      const std::vector<uint8_t> steps = steps_for(set);
      if (std::ranges::max(steps) == 0) continue;
      has_changed = true;
      for (const Value* tensor : set.tensors) {
        const std::span own = std::span(steps).first(tensor->shape()[-1]);
        record.raise(tensor->name, own);
        std::ranges::transform(own, std::back_inserter(gains_[tensor->id()]), ChannelGains::gain);
        rescale(statistics_.tensors.at(tensor->name), gains_[tensor->id()]);
      }
    }
    if (!has_changed) return false;
    for (Node& node : graph_.nodes()) {
      if (is_layer(node)) rescale(node);
    }
    record.store(module_);
    return true;
  }

 private:
  // For each channel, the greatest share of its tensor's range that it fills in any tensor of the set.
  std::vector<float> filled_shares(const ChannelSet& set) const {
    std::vector<float> shares(set.channels);
    for (const Value* tensor : set.tensors) {
      const auto found = statistics_.tensors.find(tensor->name);
      if (found == statistics_.tensors.end() || std::ssize(found->second.channel_max) != tensor->shape()[-1])
        return std::vector<float>(set.channels, 1);
      const TensorStatistics& seen = found->second;
      const Range range = choose_range(seen, {.method = RangeMethod::kLeastSquares}, Element::UINT8);
      for (size_t c = 0; c < seen.channel_max.size(); ++c) {
        if (seen.channel_max[c] > 0)
          shares[c] = std::max(shares[c], seen.channel_max[c] / std::max(range.max, 0.0F));
        if (seen.channel_min[c] < 0)
          shares[c] = std::max(shares[c], -seen.channel_min[c] / std::max(-range.min, 0.0F));
      }
      const Node& producer = *tensor->producer();
      if (is_layer(producer) && requests_.of(0, producer).granularity == Granularity::kLayer)
        include_weights(producer, shares);
    }
    return shares;
  }

  std::vector<uint8_t> steps_for(const ChannelSet& set) const {
    bool is_free = true;
    for (const Value* tensor : set.tensors) {
      for (const Use& use : tensor->uses())
        is_free &= !is_layer(*use.node) || use.node->code() == Code::DEPTHWISE_CONV_2D;
    }
    const float strength = is_free ? 1 : kStrengthBeforeMixing;
    std::vector<uint8_t> steps;
    for (const float share : filled_shares(set)) {
      const float octaves =
          share > 0 ? std::clamp(-strength * std::log2(share * headroom_), 0.0F, kMostOctaves) : 0;
      steps.push_back(static_cast<uint8_t>(octaves * ChannelGains::kStepsPerOctave));
    }
    return steps;
  }

  static void rescale(TensorStatistics& seen, std::span<const float> gains) {
    for (size_t c = 0; c < gains.size(); ++c) {
      seen.channel_min[c] *= gains[c];
      seen.channel_max[c] *= gains[c];
      seen.channel_sum[c] *= gains[c];
    }
  }

  void replace(Node& layer, int position, Tensor tensor) {
    Value& old = *layer.operand(position);
    layer.set_operand(position, &graph_.add_constant(old.name, std::move(tensor)));
    graph_.erase_if_unused(old);
  }

  std::vector<float> rows_for_raised_input(const Node& layer, const WeightRows& weights) const {
    std::vector<float> rows = weights.matrix.reals();
    const std::vector<float>& gains = gains_[layer.operand("input")->id()];
    if (!gains.empty()) divide_columns(layer, gains, rows);
    return rows;
  }

  // Where all weights share a scale, a channel's weights must fit that too.
  void include_weights(const Node& layer, std::span<float> shares) const {
    const WeightRows weights(layer);
    const std::vector<float> rows = rows_for_raised_input(layer, weights);
    const float peak = Range::of(rows).peak();
    const size_t depth = rows.size() / weights.count();
    for (int c = 0; c < weights.count() && peak > 0; ++c)
      shares[c] = std::max(shares[c], Range::of(std::span(rows).subspan(c * depth, depth)).peak() / peak);
  }

  void rescale(Node& layer) {
    std::vector<float> after = gains_[layer.result().id()];
    if (after.empty() && gains_[layer.operand("input")->id()].empty()) return;
    const WeightRows weights(layer);
    after.resize(weights.count(), 1);
    std::vector<float> rows = rows_for_raised_input(layer, weights);
    const size_t depth = rows.size() / after.size();
    for (size_t c = 0; c < after.size(); ++c) {
      for (float& weight : std::span(rows).subspan(c * depth, depth)) weight *= after[c];
    }
    replace(layer, 1, weights.stored(std::move(rows)));
    if (layer.options.has("weights_format")) layer.options.set("weights_format", 0);
    if (!layer.operand("bias")) return;
    std::vector<float> bias = bias_of(layer);
    std::ranges::transform(bias, after, bias.begin(), std::multiplies());
    replace(layer, bias_position(layer), Tensor::list(std::move(bias)));
  }

  Module& module_;
  Graph& graph_;
  Statistics& statistics_;
  const Requests requests_;
  const float headroom_;
  std::vector<std::vector<float>> gains_;  // By value id. Empty for a tensor that stays as it is.
};

}  // namespace

bool equalize(Module& module, Statistics& statistics, const QuantizeSettings& settings) {
  return Equalizer(module, statistics, settings).run();
}

}  // namespace circlet
