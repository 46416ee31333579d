// Circle's GRU, on [time, batch, size]. Its state operand is only the first state, and stays as it is.
#include "kernels/elementwise.h"
#include "ops/dense.h"
#include "ops/sizes.h"
#include "support/checked.h"

namespace circlet {
namespace {

struct GruSizes {
  explicit GruSizes(const Call& call)
      : input(expect_rank(call, "input", 3)), units(expect_shape(call, "state", {input[1], kDynamic})[1]) {
    // ONE's interpreter takes the two matrices in the other order. A file shows that only by their shapes.
    if (!call.operand(recurrent).shape().agrees_with({kDynamic, units}) ||
        !call.operand(direct).shape().agrees_with({kDynamic, input[2]}))
      std::swap(recurrent, direct);
    expect_shape(call, recurrent, {size_product(3, units), units});
    expect_shape(call, direct, {size_product(3, units), input[2]});
  }

  Shape input;
  int units;
  std::string recurrent = "hidden_hidden";
  std::string direct = "hidden_input";
};

// With a = R·h + b and c = W·x + b′, each in three parts:
//   z = σ(a₀ + c₀),  r = σ(a₁ + c₁),  h ← z ⊙ h + (1 − z) ⊙ tanh(r ⊙ a₂ + c₂)
void update(float* a, const float* c, size_t units, float* h) {
  for (size_t i = 0; i < 2 * units; ++i) a[i] += c[i];
  kernels::unary(kernels::Unary::kLogistic, a, 2 * units, a);
  float* const candidate = a + 2 * units;
  for (size_t i = 0; i < units; ++i) candidate[i] = a[units + i] * candidate[i] + c[2 * units + i];
  kernels::unary(kernels::Unary::kTanh, candidate, units, candidate);
  for (size_t i = 0; i < units; ++i) h[i] = a[i] * h[i] + (1 - a[i]) * candidate[i];
}

Run gru(const Call& call) {
  const GruSizes sizes(call);
  const auto dense = [&](const std::string& name) {
    return Dense(call.operand(name), call.optional(name + "_bias"));
  };
  const int batches = sizes.input[1], rows = size_product(sizes.input[0], batches);
  const size_t units = sizes.units;
  return
      [=, recurrent = dense(sizes.recurrent), direct = dense(sizes.direct), a = std::vector<float>(3 * units),
       c = std::vector<float>(Type{.shape = {rows, 3, sizes.units}}.checked_count()),
       keeps_all = call.options().flag("return_sequences"), &input = call.operand("input"),
       &state = call.operand("state"), &result = call.result()] mutable {
        direct.apply(input.values<float>().data(), rows, c.data());
        float* const outputs = result.values<float>().data();
        std::ranges::copy(state.values<float>(), outputs);
        for (int row = 0; row < rows; ++row) {
          float* const h = outputs + (keeps_all ? row : row % batches) * units;
          if (keeps_all && row >= batches) std::copy_n(h - batches * units, units, h);
          recurrent.apply(h, 1, a.data());
          update(a.data(), &c[row * 3 * units], units, h);
        }
      };
}

const Operator kGru{
    .code = Code::GRU,
    .operands = {"input", operand::weights("hidden_hidden"),
                 operand::optional(operand::bias("hidden_hidden_bias")), operand::weights("hidden_input"),
                 operand::optional(operand::bias("hidden_input_bias")), "state"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const GruSizes sizes(call);
      return {{call.options().flag("return_sequences") ? sizes.input[0] : 1, sizes.input[1], sizes.units}};
    },
    .multiply_adds =
        [](const Call& call) {
          const GruSizes sizes(call);
          const Shape input = sizes.input.settled();
          const int units = std::abs(sizes.units);
          return Shape{input[0], input[1], 3, units, size_sum(units, input[2])}.count();
        },
    .kernel = gru,
};

}  // namespace
}  // namespace circlet
