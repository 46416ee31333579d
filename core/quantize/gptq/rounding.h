#pragma once

#include "quantize/gptq/objective.h"
#include "quantize/gptq/row_grids.h"

namespace circlet {

// One row of weights on its way through GPTQ.
struct WeightRow {
  int output;                  // Among those of the objective.
  std::vector<float> weights;  // In the order of the patch. They come back on the chosen grid.
  RowGrids grids;              // Those of plain rounding. They come back as chosen.
  std::vector<RowGrids> candidates;

  double bias_change = 0;
  // Squared errors of the output, over the recorded patches.
  double plain_error = 0;
  double error = 0;
  double rounding_error = 0;  // The part of that which is not inherited.
};

// Rounds each row by GPTQ on each of its candidate grids, and plainly on its own, and keeps what costs least.
// The rows have equally many candidates.
void round_rows(const Objective& objective, const WeightFormat& format, std::span<WeightRow> rows);

}  // namespace circlet
