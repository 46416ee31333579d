#pragma once

#include "quantize/grid.h"

namespace circlet {

// How a layer's weights are to be stored.
struct WeightFormat {
  // That of weights which are already rounded.
  WeightFormat(const Type& type, int depth);

  Element element;
  CodeRange codes;     // Those that may be used.
  int block;           // How many weights of a row share a grid.
  bool is_per_tensor;  // Then no row can have a grid of its own.
  Element scale_element = Element::FLOAT32;
};

// One for each block of a row.
using RowGrids = std::vector<Grid>;

// Grids worth trying for a row, with its ranges clipped more and less. `importance` is what an error in each
// weight costs, were there no others.
std::vector<RowGrids> candidate_grids(std::span<const float> weights, std::span<const float> importance,
                                      const WeightFormat& format, int count, float least_scale);

// Between the grids of all rows, one after another, and the type of the weights.
std::vector<Grid> grids_of(const Type& type, int rows);
Type with_grids(Type type, std::span<const Grid> grids);

}  // namespace circlet
