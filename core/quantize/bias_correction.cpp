#include "quantize/bias_correction.h"

#include <numeric>

#include "ir/inference.h"
#include "ops/layer_geometry.h"
#include "quantize/weights.h"
#include "support/checked.h"

namespace circlet {
namespace {

// For each tap along one axis, the share of the results in which it meets the input rather than padding.
std::vector<float> coverage(const auto& axis, bool is_transposed) {
  if (axis.input <= 0 || axis.output <= 0)
    return std::vector<float>(axis.kernel, is_transposed ? 1.0F / axis.stride : 1);
  std::vector<float> shares;
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    // Of the results, those at which place·stride + tap·dilation − padding < pixel.
    const auto places_before = [&](int64_t pixel) {
      const int64_t room = std::max<int64_t>(0, pixel + axis.padding - tap * axis.dilation);
      return std::min<int64_t>(axis.output, divide_up<int64_t>(room, axis.stride));
    };
    const int64_t met = places_before(axis.input) - places_before(0);
    shares.push_back(static_cast<float>(met) / static_cast<float>(is_transposed ? axis.input : axis.output));
  }
  return shares;
}

}  // namespace

void correct_bias(const Node& layer, const Tensor& codes, const TensorStatistics& input,
                  std::span<float> bias) {
  const LayerGeometry geometry = layer_geometry(DeclaredCall(layer).call);
  if (std::ssize(input.channel_sum) != geometry.input_channels || input.min.empty()) return;
  const WeightRows exact(layer), rounded(layer, codes);
  const int group_inputs = geometry.input_channels / geometry.groups;
  const int group_outputs = geometry.output_channels / geometry.groups;
  const std::vector<float> rows = coverage(geometry.window.y, geometry.is_transposed);
  const std::vector<float> columns = coverage(geometry.window.x, geometry.is_transposed);
  std::vector<float> patch;
  for (int group = 0; group < geometry.groups; ++group) {
    patch.clear();
    for (const float row : rows) {
      for (const float column : columns) {
        for (const double sum : std::span(input.channel_sum).subspan(group * group_inputs, group_inputs))
          patch.push_back(row * column * static_cast<float>(sum / static_cast<double>(input.min.size())));
      }
    }
    for (int channel = group * group_outputs; channel < (group + 1) * group_outputs; ++channel) {
      const std::span<const float> before = exact.row(channel), after = rounded.row(channel);
      float shift = 0;
      for (size_t i = 0; i < patch.size(); ++i) shift += (after[i] - before[i]) * patch[i];
      bias[channel] -= shift;
    }
  }
}

}  // namespace circlet
