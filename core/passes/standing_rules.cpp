#include "passes/standing_rules.h"

#include <algorithm>

#include "passes/activations.h"

namespace circlet {
namespace {

Rewrite narrow_paddings(const Match& m, Builder& build) {
  const Tensor paddings = m["paddings"]->constant();
  if (paddings.type.element != Element::INT64) return decline("the paddings are int32 already");
  const std::vector<int64_t> amounts = paddings.integers();
  if (!std::ranges::all_of(amounts, std::in_range<int, int64_t>)) return decline("a padding needs 64 bits");
  std::vector<Value*> operands = m.root().operands();
  operands[1] =
      build.constant(Tensor::from_integers({Element::INT32, paddings.shape()}, amounts), "paddings");
  return build.add(m.root(), operands, m.type());
}

Rewrite separate_activation(const Match& m, Builder& build) {
  if (m.root().activation() == Activation::NONE) return decline("it has no fused activation");
  if (m.type().element != Element::FLOAT32) return decline("the tensor in between would need a range");
  return build.add(with_activation(m.root(), Activation::NONE), m.root().operands(),
                   {Element::FLOAT32, m.shape()});
}

const Pass kKeepTransposeConvActivation{
    .name = "exp_disable_sep_transposeconv_actfunc",
    .summary =
        "Leaves a TransposeConv's fused activation in place; without this flag it becomes an operator."};

}  // namespace

std::vector<Rule> standing_rules(const Flags& flags) {
  std::vector<Rule> rules{{.name = "narrow_paddings",
                           .pattern = "PAD(x, #paddings) | PADV2(x, #paddings)",
                           .rewrite = narrow_paddings,
                           .phase = Phase::kFinish,
                           .tensors = Tensors::kAny}};
  if (!flags.contains(kKeepTransposeConvActivation.name)) {
    rules.push_back({.name = "separate_activation",
                     .pattern = "TRANSPOSE_CONV()",
                     .rewrite = separate_activation,
                     .phase = Phase::kFinish,
                     .tensors = Tensors::kAny});
  }
  return rules;
}

}  // namespace circlet
