#pragma once

#include "quantize/gptq/objective.h"
#include "quantize/gptq/row_grids.h"
#include "quantize/gptq/weight_matrix.h"
#include "quantize/weights.h"

namespace circlet {

// One layer in the float model, and in that model quantized by plain rounding.
struct LayerPair {
  const Node* original;
  const Node* plain;
  std::string key;  // As in ChosenWeights.
  int graph;
};

// Chooses the weights of one layer, some rows at a time.
class LayerRounder {
 public:
  // `objectives` are by group, and usable. The layer's own outputs start at `first_output` in each.
  LayerRounder(const LayerPair& layer, std::span<const Objective> objectives, int first_output);

  // False once all rows are rounded.
  bool step();

  LayerWeights take();
  RoundingGain gain() const;

 private:
  void round_group_rows(int count);
  float least_scale(int row) const;

  const LayerPair& layer_;
  std::span<const Objective> objectives_;
  int first_output_;
  WeightMatrix matrix_;
  WeightFormat format_;
  int candidates_;

  WeightRows given_;
  std::vector<float> rounded_;  // Rows before `next_row_`, on their grids.
  std::vector<Grid> grids_;
  std::vector<float> bias_;
  int next_row_ = 0;
  double plain_error_ = 0;
  double error_ = 0;
  double plain_rounding_error_ = 0;  // Expected: step² / 12 for each weight.
  double rounding_error_ = 0;
};

}  // namespace circlet
