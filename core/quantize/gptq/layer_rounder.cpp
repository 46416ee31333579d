#include "quantize/gptq/layer_rounder.h"

#include <cmath>

#include "ir/operator.h"
#include "quantize/compare/metrics.h"
#include "quantize/gptq/rounding.h"

namespace circlet {
namespace {

// In multiply-adds, for one layer.
constexpr double kSearchEffort = 1e10;
constexpr int kLanesInStep = 256;

// Of one row on one grid. Each weight also costs what some hundred multiply-adds do.
double sweep_cost(double depth) { return depth * (depth / 2 + 200); }

}  // namespace

LayerRounder::LayerRounder(const LayerPair& layer, std::span<const Objective> objectives, int first_output)
    : layer_(layer),
      objectives_(objectives),
      first_output_(first_output),
      matrix_(*layer.original),
      format_(layer.plain->operand(1)->type, matrix_.depth),
      given_(*layer.original),
      grids_(grids_of(layer.plain->operand(1)->type, matrix_.rows)),
      bias_(bias_of(*layer.original)) {
  rounded_.reserve(given_.matrix.count());
  // With more bits, the grid matters less.
  const double most = bits_of(format_.element) > 4 ? 3 : 31;
  const double cost = matrix_.rows * sweep_cost(matrix_.depth);
  candidates_ = static_cast<int>(std::clamp<double>(kSearchEffort / cost, 2, most));
}

// On a finer grid, the bias would not fit its integers.
float LayerRounder::least_scale(int row) const {
  const std::vector<float>& input_scale = layer_.plain->operand("input")->type.quantization.scale;
  if (input_scale.empty()) return 0;
  return std::min(grids_[row].scale, std::abs(bias_[row]) / input_scale[0] * 0x1p-29F);
}

void LayerRounder::round_group_rows(int count) {
  const Objective& objective = objectives_[next_row_ / matrix_.group_rows()];
  const ptrdiff_t blocks = matrix_.depth / format_.block;
  // Of an error in a weight, feedback leaves L_jj².
  std::vector<float> importance(matrix_.depth);
  for (int j = 0; j < matrix_.depth; ++j)
    importance[objective.order()[j]] = std::pow(objective.cholesky().factor()(j, j), 2.0F);

  std::vector<WeightRow> rows;
  for (int index = next_row_; index < next_row_ + count; ++index) {
    WeightRow& row = rows.emplace_back(first_output_ + index % matrix_.group_rows());
    row.weights.assign_range(given_.row(index));
    row.grids.assign_range(std::span(grids_).subspan(index * blocks, blocks));
    for (const Grid& grid : row.grids)
      plain_rounding_error_ +=
          objective.trace() * grid.scale * grid.scale / (12.0 * static_cast<double>(blocks));
    row.candidates = format_.is_per_tensor
                         ? std::vector(1, row.grids)
                         : candidate_grids(row.weights, importance, format_, candidates_, least_scale(index));
  }
  round_rows(objective, format_, rows);
  for (const WeightRow& row : rows) {
    rounded_.append_range(row.weights);
    std::ranges::copy(row.grids, grids_.begin() + next_row_ * blocks);
    bias_[next_row_] += static_cast<float>(row.bias_change);
    plain_error_ += row.plain_error;
    error_ += row.error;
    rounding_error_ += row.rounding_error;
    ++next_row_;
  }
}

bool LayerRounder::step() {
  const int left_in_group = matrix_.group_rows() - next_row_ % matrix_.group_rows();
  round_group_rows(std::min(left_in_group, kLanesInStep / (candidates_ + 1)));
  return next_row_ < matrix_.rows;
}

LayerWeights LayerRounder::take() {
  return {round_to(with_grids(layer_.plain->operand(1)->type, grids_),
                   given_.stored(std::move(rounded_)).values<float>()),
          bias_};
}

RoundingGain LayerRounder::gain() const {
  return {layer_.key, plain_error_ > 0 ? decibels(plain_error_, error_) : 0,
          rounding_error_ < plain_rounding_error_ ? rounding_error_ / plain_rounding_error_ : 1};
}

}  // namespace circlet
