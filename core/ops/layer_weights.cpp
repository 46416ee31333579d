#include "ops/layer_weights.h"

#include <cmath>

#include "ops/codes.h"

namespace circlet {
namespace {

// The bias in units of each channel's sum. Codes whose scale is that unit, as it should be, stay as they are.
std::vector<int64_t> bias_codes(const Slot& bias, const std::vector<double>& units) {
  const bool has_codes = is_integer(bias.element());
  std::vector<int64_t> codes = has_codes ? bias.integers() : std::vector<int64_t>(units.size());
  const std::vector<float> reals = bias.reals();
  for (size_t c = 0; c < codes.size() && (!has_codes || bias.type.is_quantized()); ++c) {
    const double steps = reals[c] / units[c];
    if (std::abs(steps) < 0x1p62 &&
        std::abs(steps - static_cast<double>(codes[c])) > 1e-4 * std::abs(steps)) {
      codes[c] = std::llround(steps);
    }
  }
  return codes;
}

}  // namespace

Floats::Floats(const Type& type, const Slot& slot) {
  const std::span<float> decoded(decoded_.reserve<float>(slot.count()), slot.count());
  read_reals(type, slot.data, decoded);
  span_ = decoded;
}

Floats Floats::reals(const Slot* slot) {
  if (slot && slot->element() != Element::FLOAT32) return {slot->type, *slot};
  return Floats(slot ? slot->values<float>() : std::span<float>());
}

Floats Floats::centered(const Slot& slot) {
  Type type = slot.type;
  std::ranges::fill(type.quantization.scale, 1);
  return {type, slot};
}

std::optional<kernels::LayerEncoding> layer_encoding(const Slot& input, const Slot& weights, int channel_axis,
                                                     const Slot* bias, const Slot& result) {
  const auto from = encoding_of(input.type), to = encoding_of(result.type);
  const Quantization& grid = weights.type.quantization;
  const int channels = weights.shape()[channel_axis];
  const bool has_grids =
      grid.scale.size() == 1 || (std::ssize(grid.scale) == channels &&
                                 weights.shape().axis(grid.axis) == weights.shape().axis(channel_axis));
  if (!from || !to || !has_grids || grid.blocks || grid.custom) return std::nullopt;
  if (!is_integer(weights.element()) || bits_of(weights.element()) > 16) return std::nullopt;

  kernels::LayerEncoding encoding{*from, *to};
  std::vector<double> units;
  for (int c = 0; c < channels; ++c) {
    units.push_back(double{from->scale} * grid.scale[grid.is_per_channel() ? c : 0]);
    encoding.multipliers.push_back(units.back() / to->scale);
  }
  encoding.bias = bias ? bias_codes(*bias, units) : std::vector<int64_t>(channels);
  return encoding;
}

}  // namespace circlet
