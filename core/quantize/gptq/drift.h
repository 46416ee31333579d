#pragma once

#include <list>

#include "quantize/gptq/layer_rounder.h"
#include "quantize/gptq/replay.h"

namespace circlet {

// Gathers the moments of sibling layers from the model as it is quantized so far. Their drift is what the
// error in their input makes of their output, W·(x̃ − x). A layer that feeds a sum also takes on the error
// of the other term, which nothing else would repair.
class DriftObserver {
 public:
  // Both replays stand before the layers.
  DriftObserver(std::span<const LayerPair> layers, const Replay& original, const Replay& quantized,
                size_t samples);

  // Adds one sample. False if it was the last.
  bool step();
  std::vector<Moments> take() { return sums_.take(); }

 private:
  // A layer without its bias and activation.
  struct Product {
    const LayerPair& layer;
    Slot sizes, weights, result;
    LayerGeometry geometry;
    Run run;
  };

  void compute(Product& product, bool has_new_shape);
  void add_error_of_addend(Product& product) const;

  const Replay& original_;
  const Replay& quantized_;
  size_t samples_;
  size_t sample_ = 0;
  WeightMatrix matrix_;
  Slot difference_;  // x̃ − x
  std::list<Product> products_;
  MomentAccumulator sums_;
};

}  // namespace circlet
