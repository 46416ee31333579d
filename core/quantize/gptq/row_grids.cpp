#include "quantize/gptq/row_grids.h"

#include <cmath>

namespace circlet {
namespace {

bool is_signed(const WeightFormat& format) { return format.codes.min < 0; }

Grid grid_for(Range range, float factor, const WeightFormat& format) {
  if (!is_signed(format)) return asymmetric_grid({range.min * factor, range.max * factor}, format.element);
  const float peak = std::max(
      range.max, range.min * static_cast<float>(format.codes.max) / static_cast<float>(format.codes.min));
  return symmetric_grid({0, peak * factor}, format.element);
}

// The factor on the range at which clipping and rounding together cost the least, taking the error of a
// weight inside the range as uniform.
float best_factor(std::span<const float> weights, std::span<const float> importance, Range range,
                  const WeightFormat& format) {
  double all = 0;
  for (const float share : importance) all += share;
  const auto cost = [&](float factor) {
    const auto [scale, zero_point] = grid_for(range, factor, format);
    const float low = scale * static_cast<float>(format.codes.min - zero_point),
                high = scale * static_cast<float>(format.codes.max - zero_point);
    double sum = all * scale * scale / 12;
    for (size_t j = 0; j < weights.size(); ++j) {
      const float excess = std::max(weights[j] - high, low - weights[j]);
      if (excess > 0) sum += importance[j] * excess * excess;
    }
    return sum;
  };
  // The cost is convex.
  float factor = 1;
  double least = cost(factor);
  for (const float ratio : {0.8F, 1.1F, 0.96F}) {
    while (factor > 0.1 && factor * ratio <= 1) {
      const double next = cost(factor * ratio);
      if (!(next < least)) break;
      least = next;
      factor *= ratio;
    }
  }
  return factor;
}

// What the file can hold, and never 0.
float storable(float scale, const WeightFormat& format) {
  if (format.scale_element == Element::FLOAT32) return scale;
  const float kept = std::clamp(scale, 0x1p-24F, 65504.0F);
  return Tensor::from_reals({format.scale_element, {}}, {&kept, 1}).reals()[0];
}

}  // namespace

WeightFormat::WeightFormat(const Type& type, int depth) : element(type.element), codes(code_range(element)) {
  // Runtimes count on the lowest code of int8 and int16 weights being unused. Four bits are widened first.
  if (codes.min < 0 && bits_of(element) > 4) ++codes.min;
  const BlockGrid* blocks = type.quantization.blocks.get();
  block = blocks ? blocks->size : depth;
  is_per_tensor = !blocks && !type.quantization.is_per_channel();
  if (blocks) scale_element = blocks->scales.tensor.type.element;
}

std::vector<RowGrids> candidate_grids(std::span<const float> weights, std::span<const float> importance,
                                      const WeightFormat& format, int count, float least_scale) {
  // Many tries can afford to stray, and then find a grid that the few weights of a short row happen to fit.
  const auto spread = static_cast<float>(0.05 * std::log2(count));
  std::vector<RowGrids> candidates(count);
  for (size_t first = 0; first < weights.size(); first += format.block) {
    const auto block = weights.subspan(first, format.block);
    const Range range = Range::of(block).with_zero();
    // Feedback spreads the weights a little further.
    const float centre = 1.08F * best_factor(block, importance.subspan(first, format.block), range, format);
    for (int k = 0; k < count; ++k) {
      const float place = static_cast<float>(2 * k + 1) / static_cast<float>(count) - 1;
      Grid grid = grid_for(range, centre * std::exp(spread * place), format);
      grid.scale = storable(std::max(grid.scale, least_scale), format);
      candidates[k].push_back(grid);
    }
  }
  return candidates;
}

std::vector<Grid> grids_of(const Type& type, int rows) {
  const Quantization& quantization = type.quantization;
  std::vector<Grid> grids;
  if (const BlockGrid* blocks = quantization.blocks.get()) {
    const std::vector<int64_t> zero_points =
        blocks->zero_points ? blocks->zero_points->tensor.integers() : std::vector<int64_t>();
    for (const float scale : blocks->scales.tensor.reals())
      grids.push_back({scale, zero_points.empty() ? 0 : zero_points[grids.size()]});
    return grids;
  }
  for (int row = 0; row < rows; ++row) {
    const int channel = quantization.is_per_channel() ? row : 0;
    grids.push_back({quantization.scale[channel], quantization.zero_point_at(channel)});
  }
  return grids;
}

Type with_grids(Type type, std::span<const Grid> grids) {
  const Quantization all = quantized_type({}, type.element, grids, type.quantization.axis).quantization;
  if (type.quantization.blocks) {
    auto blocks = std::make_shared<BlockGrid>(*type.quantization.blocks);
    blocks->scales.tensor = Tensor::from_reals(blocks->scales.tensor.type, all.scale);
    if (blocks->zero_points)
      blocks->zero_points->tensor = Tensor::from_integers(blocks->zero_points->tensor.type, all.zero_point);
    type.quantization.blocks = blocks;
  } else if (type.quantization.is_per_channel()) {
    type.quantization = all;
  }
  return type;
}

}  // namespace circlet
