#include "interpreter/fusion.h"

#include <algorithm>

#include "ops/activation.h"

namespace circlet {
namespace {

bool is_float32(const Slot* slot) {
  return slot->element() == Element::FLOAT32 && !slot->type.quantization.mx_axis;
}

// The fusion of a float layer as it stands; empty for any other step.
std::optional<Fusion> fusion_of(const Step& step) {
  if (step.fusion) return step.fusion;
  const Call& call = step.call;
  if (!is_layer(*call.node) || !is_float32(&call.operand("input")) || !is_float32(&call.result())) return {};
  return clamp_of(call.node->activation()).transform([](kernels::Clamp clamp) {
    return Fusion{.clamp = clamp};
  });
}

// PAD, then a convolution.
bool fuse_padding(Step& pad, Step& layer, int position) {
  std::optional<Fusion> fusion = fusion_of(layer);
  const Code code = layer.call.node->code();
  if (!fusion || pad.call.node->code() != Code::PAD || position != 0) return false;
  if ((code != Code::CONV_2D && code != Code::DEPTHWISE_CONV_2D) || !is_float32(pad.call.operands[0]))
    return false;
  const std::vector<int64_t> amounts = pad.call.operand(1).integers();
  const auto is_spatial = [&] { return amounts[0] + amounts[1] + amounts[6] + amounts[7] == 0; };
  if (amounts.size() != 8 || std::ranges::min(amounts) < 0 || !is_spatial()) return false;

  kernels::Window& window = fusion->geometry.emplace(layer_geometry(layer.call)).window;
  Slot* const image = layer.call.operands[0] = pad.call.operands[0];
  for (const auto& [axis, index] : {std::pair{&window.y, 1}, {&window.x, 2}}) {
    axis->input = image->shape()[index];
    axis->padding += static_cast<int>(amounts[2 * index]);
  }
  layer.fusion = fusion;
  return true;
}

// A layer, then a ReLU or an ADD.
bool fuse_successor(const Step& layer, Step& next, int position) {
  std::optional<Fusion> fusion = fusion_of(layer);
  const Call& call = next.call;
  if (!fusion || fusion->clamp != kernels::Clamp{}) return false;
  if (!std::ranges::all_of(call.operands, [](const Slot* slot) { return slot && is_float32(slot); }))
    return false;

  const bool adds = call.node->code() == Code::ADD;
  const auto clamp = adds ? clamp_of(call.node->activation()) : clamp_of(call.node->code());
  if (!clamp || !is_float32(&call.result())) return false;
  fusion->clamp = *clamp;
  if (adds) {
    const LayerGeometry geometry = fusion->geometry ? *fusion->geometry : layer_geometry(layer.call);
    if (fusion->addend || geometry.is_transposed || geometry.groups > 1) return false;
    fusion->addend = call.operands[1 - position];
    if (fusion->addend->shape() != layer.call.result().shape()) return false;
  }

  Step merged = layer;
  merged.call.results = call.results;
  merged.fusion = fusion;
  next = std::move(merged);
  return true;
}

}  // namespace

void fuse_steps(std::span<Step* const> steps, const ReaderCounts& readers) {
  std::unordered_map<const Slot*, Step*> producers;
  for (Step* step : steps) {
    for (int position = 0; position < std::ssize(step->call.operands); ++position) {
      const auto found = producers.find(step->call.operands[position]);
      if (found == producers.end() || readers.at(found->first) > 1) continue;
      Step& producer = *found->second;
      producer.is_absorbed =
          fuse_padding(producer, *step, position) || fuse_successor(producer, *step, position);
      if (producer.is_absorbed) break;
    }
    producers[step->call.results[0]] = step;
  }
}

}  // namespace circlet
