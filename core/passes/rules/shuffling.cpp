// SHUFFLED16x1FLOAT32: W[r][c] of a matrix [R, C] lies at (⌊r / 16⌋ × C + c) × 16 + r mod 16.
#include "passes/rules/shuffling.h"

#include <unordered_map>

#include "passes/operands.h"

namespace circlet {
namespace {

using WeightsFormat = schema::FullyConnectedOptionsWeightsFormat;

constexpr int kRows = 16;

Tensor converted(const Tensor& weights, bool to_shuffled) {
  const int64_t columns = weights.shape()[1];
  const std::span<const float> old = weights.values<float>();
  Reals reals(old.size());
  for (int64_t r = 0; r < weights.shape()[0]; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      const int64_t plain = r * columns + c;
      const int64_t shuffled = (r / kRows * columns + c) * kRows + r % kRows;
      reals[to_shuffled ? shuffled : plain] = old[to_shuffled ? plain : shuffled];
    }
  }
  return Tensor::of(weights.shape(), std::move(reals));
}

// Operators that share weights share the new copy. Other readers keep the old one.
void convert_weights(Transformation& pass, Graph& graph, WeightsFormat from, WeightsFormat to) {
  std::unordered_map<int, Value*> copies;
  const bool to_shuffled = from == WeightsFormat::DEFAULT;
  const auto convert = [&](const Match& m, Builder& build) -> Rewrite {
    const Value& weights = *m["w"];
    if (m.root().options.choice<WeightsFormat>("weights_format") != from)
      return decline("the weights have another format");
    if (!is_dense_float(&weights)) return decline("the weights are not dense float32");
    if (weights.shape()[0] % kRows != 0) return decline("the number of rows is not a multiple of 16");
    Value*& copy = copies[weights.id()];
    if (!copy) copy = &graph.add_constant(weights.name, converted(weights.constant(), to_shuffled));
    Operation operation = m.root();
    operation.options.set("weights_format", to);
    return build.add(operation, {m["x"], copy, m.operand(2)}, m.type());
  };
  pass.sweep(graph, {.name = to_shuffled ? "shuffle_weights" : "unshuffle_weights",
                     .pattern = "FULLY_CONNECTED(x, #w)",
                     .rewrite = convert,
                     .tensors = Tensors::kAny,
                     .keeps_activation = true});
}

void shuffle_weights(Transformation& pass, Graph& graph) {
  convert_weights(pass, graph, WeightsFormat::DEFAULT, WeightsFormat::SHUFFLED16x1FLOAT32);
}

const Pass kShuffle{
    .name = "shuffle_weight_to_16x1float32",
    .summary = "Stores the weights of a FullyConnected in blocks of 16 rows, for ONE's runtime.",
    .transform = shuffle_weights,
    .phase = Phase::kStore};

}  // namespace

void unshuffle_weights(Transformation& pass, Graph& graph) {
  convert_weights(pass, graph, WeightsFormat::SHUFFLED16x1FLOAT32, WeightsFormat::DEFAULT);
}

}  // namespace circlet
