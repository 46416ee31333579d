// A dense layer over the last few inputs, factored into filters over features and filters over time.
// Each output is the sum of `rank` filters. The state holds each filter's latest results, oldest first.
#include <numeric>

#include "ops/activation.h"
#include "ops/dense.h"
#include "ops/sizes.h"
#include "support/checked.h"

namespace circlet {
namespace {

struct SvdfSizes {
  explicit SvdfSizes(const Call& call) : rank(call.options().integer("rank")) {
    const Shape input = expect_rank(call, "input", 2);
    batches = input[0];
    filters = expect_shape(call, "feature_weights", {kDynamic, input[1]})[0];
    memory = expect_shape(call, "time_weights", {filters, kDynamic})[1];
    units = size_quotient(filters, rank);
    require(memory != 0, "its memory is empty");
    expect_shape(call, "state", {batches, size_product(filters, memory)});
    if (call.optional("bias")) expect_shape(call, "bias", {units});
  }

  int rank, batches, filters, memory, units;
};

Run svdf(const Call& call) {
  const SvdfSizes sizes(call);
  return with_activation(
      call, [sizes, features = Dense(call.operand("feature_weights")),
             latest = std::vector<float>(sizes.batches * sizes.filters), &input = call.operand("input"),
             &time = call.operand("time_weights"), bias = call.optional("bias"),
             &state = call.operand("state"), &result = call.result()] mutable {
        features.apply(input.values<float>().data(), sizes.batches, latest.data());
        const std::span<float> y = result.values<float>();
        for (size_t i = 0; i < y.size(); ++i) y[i] = bias ? bias->values<float>()[i % sizes.units] : 0;
        for (size_t i = 0; i < latest.size(); ++i) {
          const std::span<float> history = state.values<float>().subspan(i * sizes.memory, sizes.memory);
          *std::shift_left(history.begin(), history.end(), 1) = latest[i];
          y[i / sizes.rank] += std::inner_product(
              history.begin(), history.end(), &time.values<float>()[i % sizes.filters * sizes.memory], 0.F);
        }
      });
}

const Operator kSvdf{
    .code = Code::SVDF,
    .operands = {"input", operand::weights("feature_weights"), operand::weights("time_weights"),
                 operand::optional(operand::bias()), operand::state("state")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const SvdfSizes sizes(call);
      return {{sizes.batches, sizes.units}};
    },
    .fuses_activation = true,
    .has_effects = true,
    .multiply_adds =
        [](const Call& call) {
          const SvdfSizes sizes(call);
          const int depth = size_sum(call.operand(0).shape()[1], sizes.memory);
          return Shape{sizes.batches, sizes.filters, depth}.settled().count();
        },
    .kernel = svdf,
};

}  // namespace
}  // namespace circlet
