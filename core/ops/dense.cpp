#include "ops/dense.h"

#include "ops/layer_weights.h"

namespace circlet {

Dense::Dense(const Slot& weights, const Slot* bias) {
  const Shape& shape = weights.shape();
  if (shape.rank() != 2 || shape.count() == 0) fail("the weights {} are no matrix", to_string(shape));
  require(!bias || bias->count() == shape[0], "a bias needs {} values", shape[0]);
  const Floats floats = Floats::reals(&weights);
  layer_ =
      kernels::make_convolution({{floats.span().data(), shape[0], shape[1]}}, Floats::reals(bias).span());
}

}  // namespace circlet
