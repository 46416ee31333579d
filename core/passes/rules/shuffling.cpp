// SHUFFLED16x1FLOAT32: W[r][c] of a matrix [R, C] lies at (⌊r / 16⌋ × C + c) × 16 + r mod 16.
#include <unordered_map>

#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

using Format = schema::FullyConnectedOptionsWeightsFormat;

constexpr int kRows = 16;

Tensor shuffled(const Tensor& weights) {
  const int64_t columns = weights.shape()[1];
  const std::span<const float> plain = weights.values<float>();
  Reals reals(plain.size());
  for (int64_t r = 0; r < weights.shape()[0]; ++r) {
    for (int64_t c = 0; c < columns; ++c)
      reals[(r / kRows * columns + c) * kRows + r % kRows] = plain[r * columns + c];
  }
  return Tensor::of(weights.shape(), std::move(reals));
}

// Operators that share weights share the shuffled copy. Other readers keep the plain one.
void shuffle_weights(Transformation& pass, Graph& graph) {
  std::unordered_map<int, Value*> copies;
  const auto shuffle = [&](const Match& m, Builder& build) -> Rewrite {
    const Value& weights = *m["w"];
    if (weights.shape()[0] % kRows != 0) return decline("the number of rows is not a multiple of 16");
    Value*& copy = copies[weights.id()];
    if (!copy) copy = &graph.add_constant(weights.name, shuffled(weights.constant()));
    Operation operation = m.root();
    operation.options.set("weights_format", Format::SHUFFLED16x1FLOAT32);
    return build.add(operation, {m["x"], copy, m.operand(2)}, m.type());
  };
  pass.sweep(graph, {.name = "shuffle_weights",
                     .pattern = "FULLY_CONNECTED(x, #w)",
                     .rewrite = shuffle,
                     .keeps_activation = true});
}

const Pass kShuffle{
    .name = "shuffle_weight_to_16x1float32",
    .summary = "Stores the weights of a FullyConnected in blocks of 16 rows, for ONE's runtime.",
    .transform = shuffle_weights,
    .phase = Phase::kStore};

}  // namespace
}  // namespace circlet
