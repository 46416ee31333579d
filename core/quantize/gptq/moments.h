#pragma once

#include <vector>

#include "ops/layer_geometry.h"

namespace circlet {

// Sums over the patches p that one group of a layer has read. The drift r of an output is how much more it
// would have to be at that patch to agree with the float model.
struct Moments {
  double count = 0;
  std::vector<float> gram;   // Σp·pᵀ, depth × depth. Only the lower triangle has meaning.
  std::vector<float> patch;  // Σp
  // By output. Empty without drift.
  std::vector<float> cross;           // Σr·pᵀ
  std::vector<double> drift;          // Σr
  std::vector<double> drift_squares;  // Σr²
};

// Sums moments a tile of patches at a time.
class MomentAccumulator {
 public:
  // `outputs` counts those of one group that have a drift.
  MomentAccumulator(int groups, int depth, int outputs = 0);

  // Adds the patch of one pixel of the result, counted over the whole batch. `drift` is by group and output.
  void add(const LayerGeometry& layer, const float* input, int pixel, std::span<const float> drift = {});
  // By group. It then starts again.
  std::vector<Moments> take();

 private:
  struct Group {
    Moments moments;
    // Floats would lose the small terms of a long sum, so it is moved to this packed triangle now and then.
    std::vector<double> carried;
  };

  void flush();
  void add_tile(Group& group, const float* patches, const float* drift) const;

  int depth_;
  int outputs_;
  std::vector<Group> groups_;
  // By group, row and column.
  std::vector<float> patches_;
  std::vector<float> drift_;  // A last column of ones makes Σp part of the same product.
  int rows_ = 0;
};

// The number of patches in one run.
int pixel_count(const LayerGeometry& layer);

}  // namespace circlet
