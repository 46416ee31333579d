#include "quantize/gptq/rounding.h"

#include <algorithm>

#include "kernels/feedback.h"
#include "kernels/matrix.h"
#include "support/checked.h"

namespace circlet {
namespace {

class Table {
 public:
  Table(int rows, int columns, float value = 0)
      : rows_(rows), columns_(columns), elements_(static_cast<size_t>(rows) * columns, value) {}

  float* operator[](int row) { return &elements_[static_cast<size_t>(row) * columns_]; }
  kernels::MatrixView<float> view() { return {elements_.data(), rows_, columns_}; }
  kernels::Matrix matrix() const { return {elements_.data(), rows_, columns_}; }

 private:
  int rows_;
  int columns_;
  std::vector<float> elements_;
};

struct Attempt {
  RowGrids grids;
  std::vector<float> delta;
  double rounding_error;
  double error;
};

// Each row has a lane for plain rounding, and then one for each candidate. All vectors are in the order of
// the objective's columns.
class Sweep {
 public:
  Sweep(const Objective& objective, const WeightFormat& format, std::span<WeightRow> rows)
      : objective_(objective),
        format_(format),
        rows_(rows),
        depth_(objective.depth()),
        row_count_(static_cast<int>(rows.size())),
        tries_(static_cast<int>(rows[0].candidates.size()) + 1),
        lanes_(round_up(row_count_ * tries_, kernels::RoundingLanes::kMultiple)),
        state_(depth_, lanes_),
        costs_(lanes_),
        floors_(row_count_) {
    for (const int place : objective.order()) block_of_column_.push_back(place / format.block);
    start_from_drift();
    round_all();
  }

  int cheapest(int row) const {
    const float* costs = &costs_[static_cast<size_t>(row) * tries_];
    return static_cast<int>(std::min_element(costs, costs + tries_) - costs);
  }

  Attempt attempt(int row, int index) {
    const int lane = row * tries_ + index;
    Attempt result{grids(row, index), std::vector<float>(depth_), costs_[lane],
                   objective_.inherited_error(rows_[row].output) + costs_[lane] - floors_[row]};
    for (int j = 0; j < depth_; ++j) {
      const float delta = result.delta[j] = state_[j][lane];
      result.error -= objective_.damping() * delta * delta;
    }
    result.error = std::max(result.error, 0.0);
    return result;
  }

 private:
  const RowGrids& grids(int row, int index) const {
    return index == 0 ? rows_[row].grids : rows_[row].candidates[index - 1];
  }

  // z = L⁻¹c. Aiming at it is GPTQ on the weights W + H⁻¹c, which repair the inherited error.
  void start_from_drift() {
    if (!objective_.has_drift()) return;
    Table aims(depth_, row_count_);
    for (int row = 0; row < row_count_; ++row) {
      const std::vector<float> pull = objective_.pull(rows_[row].output);
      for (int j = 0; j < depth_; ++j) aims[j][row] = pull[j];
    }
    objective_.cholesky().solve(aims.view());
    for (int j = 0; j < depth_; ++j) {
      for (int row = 0; row < row_count_; ++row) {
        std::fill_n(state_[j] + row * tries_, tries_, aims[j][row]);
        floors_[row] += double{aims[j][row]} * aims[j][row];
      }
    }
  }

  // Lazily: a block of columns is rounded, and then all that remain learn of it in one product.
  void round_all() {
    const int blocks = depth_ / format_.block;
    Table weights(depth_, lanes_), steps(blocks, lanes_, 1), lowest(blocks, lanes_);
    std::vector<float> feedback(lanes_);
    for (int j = 0; j < depth_; ++j) {
      for (int row = 0; row < row_count_; ++row)
        std::fill_n(weights[j] + row * tries_, tries_, rows_[row].weights[objective_.order()[j]]);
    }
    for (int lane = 0; lane < row_count_ * tries_; ++lane) {
      feedback[lane] = lane % tries_ != 0;
      for (int block = 0; const Grid& grid : grids(lane / tries_, lane % tries_)) {
        steps[block][lane] = grid.scale;
        lowest[block++][lane] = static_cast<float>(format_.codes.min - grid.zero_point);
      }
    }
    const kernels::RoundingLanes lanes{
        lanes_,          weights[0],   state_[0],
        steps[0],        lowest[0],    static_cast<float>(format_.codes.max - format_.codes.min),
        feedback.data(), costs_.data()};
    const kernels::Matrix factor = objective_.cholesky().factor();
    for (int last = depth_; last > 0; last -= Cholesky::kBlock) {
      const int width = std::min(Cholesky::kBlock, last), first = last - width;
      kernels::round_with_feedback(factor.block(first, first, width, width), first, block_of_column_, lanes);
      if (first == 0) break;
      kernels::add_product(factor.block(first, 0, width, first).transposed(),
                           state_.matrix().block(first, 0, width, lanes_),
                           state_.view().block(0, 0, first, lanes_), -1);
    }
  }

  const Objective& objective_;
  const WeightFormat& format_;
  std::span<const WeightRow> rows_;
  int depth_;
  int row_count_;
  int tries_;
  int lanes_;
  Table state_;
  std::vector<float> costs_;
  std::vector<double> floors_;  // ‖z‖²
  std::vector<int> block_of_column_;
};

}  // namespace

void round_rows(const Objective& objective, const WeightFormat& format, std::span<WeightRow> rows) {
  Sweep sweep(objective, format, rows);
  for (int i = 0; i < std::ssize(rows); ++i) {
    WeightRow& row = rows[i];
    Attempt best = sweep.attempt(i, sweep.cheapest(i));
    const Attempt plain = sweep.attempt(i, 0);
    // The cost counts the damping, which is no part of the output's error.
    if (!(best.error <= plain.error)) best = plain;
    row.error = best.error;
    row.rounding_error = best.rounding_error;
    row.plain_error = plain.error + objective.error_of_mean(row.output, plain.delta);
    row.bias_change = objective.bias_change(row.output, best.delta);
    row.grids = best.grids;
    for (int j = 0; j < objective.depth(); ++j) row.weights[objective.order()[j]] += best.delta[j];
  }
}

}  // namespace circlet
