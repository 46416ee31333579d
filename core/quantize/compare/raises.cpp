#include "quantize/compare/raises.h"

#include <algorithm>

#include "quantize/precisions.h"
#include "quantize/runtimes.h"

namespace circlet {
namespace {

using enum Raise::Level;

LayerSettings entry_for(Raise::Level level, const QuantizeSettings& settings) {
  LayerSettings entry{.activations = level == kInt16 ? Element::INT16 : Element::FLOAT32,
                      .granularity = settings.granularity};
  if (level != kEightBitWeights) return entry;
  entry.activations = settings.activation_type();
  entry.weights = settings.weight_type() == Element::UINT4 ? Element::UINT8 : Element::INT8;
  return entry;
}

// The levels at which the source shrinks, each with its bits from then on.
std::vector<std::pair<Raise::Level, int>> ladder_of(const NoiseSource& source,
                                                    const QuantizeSettings& settings) {
  const int bits = bits_of(source.rounded.element);
  const bool has_wide_weights = !settings.weights_only && !is_tflite(rules_for(settings));
  std::vector<std::pair<Raise::Level, int>> ladder;
  if (bits == 4) ladder.emplace_back(kEightBitWeights, 8);
  if (settings.size_budget) return ladder;
  if (bits <= 8 && (!source.is_weights || has_wide_weights)) ladder.emplace_back(kInt16, 16);
  if (settings.target != Target::kTfliteMicro) ladder.emplace_back(kFloat, 32);
  return ladder;
}

double worth(const Raise& raise) {
  const auto cost = raise.bytes > 0
                        ? static_cast<double>(raise.bytes)
                        : static_cast<double>(raise.layers.size() * std::to_underlying(raise.level));
  return raise.noise / cost;
}

}  // namespace

std::vector<Raise> list_raises(const Module& model, const QuantizeSettings& settings,
                               std::span<const NoiseSource> sources) {
  const Requests requests(model, settings);
  std::vector<Raise> raises;
  for (const NoiseSource& source : sources) {
    double noise = source.noise;
    int bits = bits_of(source.rounded.element);
    for (const auto& [level, raised_bits] : ladder_of(source, settings)) {
      Raise raise{{}, level, noise, settings.size_budget ? source.rounded.shape.count() / 2 : 0};
      for (const Node* node : source.nodes) {
        // TFLite Micro has no float operator to fall back on.
        const bool can_run = settings.target != Target::kTfliteMicro || level != kInt16 ||
                             has_kernel(settings.target, *node, Element::INT16);
        if (can_run && !requests.is_named(source.graph, *node))
          raise.layers.push_back(statistics_key(source.graph, node->result().name));
      }
      if (!raise.layers.empty()) raises.push_back(std::move(raise));
      noise = std::ldexp(noise, 2 * (std::exchange(bits, raised_bits) - raised_bits));
    }
  }
  std::ranges::stable_sort(raises, std::greater(), worth);
  return raises;
}

QuantizeSettings with_raises(QuantizeSettings settings, std::span<const Raise> raises) {
  std::map<std::string, int> levels;
  for (const Raise& raise : raises) {
    for (const std::string& layer : raise.layers)
      levels[layer] = std::max<int>(levels[layer], std::to_underlying(raise.level));
  }
  for (const Raise::Level level : {kEightBitWeights, kInt16, kFloat}) {
    LayerSettings entry = entry_for(level, settings);
    for (const auto& [layer, highest] : levels) {
      if (highest == std::to_underlying(level)) entry.names.push_back(layer);
    }
    if (!entry.names.empty()) settings.layers.push_back(std::move(entry));
  }
  return settings;
}

}  // namespace circlet
