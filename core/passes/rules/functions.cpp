// Functions that were spelled out become one operator, and the reverse.
#include <algorithm>
#include <cmath>

#include "passes/layer.h"
#include "passes/pass.h"

namespace circlet {
namespace {

Rewrite fuse_gelu(const Match& m, Builder& build) { return build.add(Code::GELU, {m["x"]}); }

Rewrite fuse_prelu(const Match& m, Builder& build) {
  if (m.shape() != m["x"]->shape()) return decline("alpha widens the input");
  return build.add(Code::PRELU, {m["x"], m["alpha"]});
}

// To a few units in the last place.
bool is_times_root_half(const Reals& scaled, const Reals& plain) {
  return std::ranges::equal(scaled, plain, [](double a, double b) {
    return std::abs(a - b * std::sqrt(0.5)) <= 5e-7 * std::abs(a);
  });
}

// FC(a * (1 + erf(a / √2)), W)  =>  FC(Gelu(a), 2 W), where a / √2 is a FullyConnected of its own.
Rewrite fuse_gelu_between_layers(const Match& m, Builder& build) {
  Layer plain(m.node("a"));
  Layer scaled(m.node("b"));
  if (m["a"]->shape() != m["b"]->shape() || m["a"]->shape() != m.operand(0)->shape() ||
      !is_times_root_half(scaled.weights(), plain.weights()) ||
      !is_times_root_half(scaled.bias(), plain.bias()))
    return decline("the layer under Erf is not the other layer times √0.5");
  Layer last(m.root());
  last.operand("input") = build.add(Code::GELU, {m["a"]});
  last.scale_inputs({2});
  return last.add_to(build);
}

// Whether a StridedSlice takes the half of the last axis that starts at `first`, and all else.
bool takes_half(const Node& slice, int first) {
  Shape half = slice.operand(0)->shape();
  half[-1] /= 2;
  const Options& options = slice.options;
  const std::vector<int64_t> begins = slice.operand(1)->constant().integers();
  if (slice.result().shape() != half || !is_all(*slice.operand(3), 1) || begins.size() != 4 ||
      options.flag("ellipsis_mask") || options.flag("new_axis_mask") || options.flag("shrink_axis_mask"))
    return false;
  const int64_t begin = (options.integer("begin_mask") & 8) != 0 ? 0 : begins[3];
  return (begin < 0 ? begin + 2 * half[-1] : begin) == first;
}

Rewrite fuse_rope(const Match& m, Builder& build) {
  const Shape& shape = m["x"]->shape();
  if (shape.rank() != 4 || !shape.is_static() || shape[3] % 2 != 0)
    return decline("the input is not static, of rank 4, with an even last size");
  const Node& turned = m.node("turned");
  if (turned.operands().size() != 2 || shape.axis(turned.options.integer("axis")) != 3 ||
      !takes_half(m.node("low"), 0) || !takes_half(m.node("high"), shape[3] / 2))
    return decline("the slices are not the two halves of the last axis, swapped");
  const Shape row{1, 1, 1, shape[3]};
  if (m["sin"]->shape() != row || m["cos"]->shape() != row)
    return decline("ONE's kernels are right only for tables of the shape [1, 1, 1, D]");
  return build.add({Code::ROPE, {{"mode", schema::RoPEMode::GPT_NEOX}}}, {m["x"], m["sin"], m["cos"]});
}

Rewrite decompose_hard_swish(const Match& m, Builder& build) {
  Value* gate = build.add(Code::RELU6, {build.add(Code::ADD, {m["x"], build.real(3)})});
  return build.add(Code::MUL, {m["x"], build.add(Code::MUL, {gate, build.real(1.0F / 6)})});
}

Rewrite decompose_softmax(const Match& m, Builder& build) {
  const float beta = m.root().options.real("beta");
  if (m.shape().empty()) return decline("the input is a scalar");
  Value* last = build.integers({m.shape().rank() - 1});
  Value* logits =
      build.add(Code::SUB, {m["x"], build.add({Code::REDUCE_MAX, {{"keep_dims", true}}}, {m["x"], last})});
  Value* powers =
      build.add(Code::EXP, {beta == 1 ? logits : build.add(Code::MUL, {logits, build.real(beta)})});
  return build.add(Code::DIV, {powers, build.add({Code::SUM, {{"keep_dims", true}}}, {powers, last})});
}

const Pass kPassesForFunctions[]{
    {"fuse_gelu",
     "Turns a Gelu that is spelled out with Erf into Gelu.",
     1,
     {{"fuse_gelu",
       formatted("x * {0} * 0.5 | x * 0.5 * {0} | x * ({0} * 0.5)",
                 "(1 + custom.Erf(x * 0.70710678 | x / 1.41421356))"),
       fuse_gelu, Phase::kRecognise}}},
    {"replace_with_fc_gelu_fc",
     "Finds a Gelu whose factors were folded into the FullyConnected operators around it.",
     1,
     {{.name = "fuse_gelu_between_layers",
       .pattern =
           "FULLY_CONNECTED(a:FULLY_CONNECTED(x, #u) * (1 + custom.Erf(b:FULLY_CONNECTED(x, #v))), #w)",
       .rewrite = fuse_gelu_between_layers,
       .phase = Phase::kRecognise,
       .may_be_shared = {"a"},
       .keeps_activation = true}}},
    {"fuse_prelu",
     "Turns a PRelu that is spelled out with Relu and Abs into PRelu.",
     1,
     {{"fuse_prelu", "RELU(x) + (x - ABS(x)) * #alpha * 0.5", fuse_prelu, Phase::kRecognise}}},
    {"fuse_rope",
     "Turns a rotary embedding that is spelled out into RoPE.",
     0,
     {{"fuse_rope",
       "x * cos + turned:CONCATENATION(NEG(high:STRIDED_SLICE(x, #a, #b, #c)), low:STRIDED_SLICE(x, #d, #e, "
       "#f)) * sin",
       fuse_rope, Phase::kRecognise}}},
    {"decompose_hardswish",
     "Spells out HardSwish with Add, Relu6 and Mul.",
     0,
     {{"decompose_hard_swish", "HARD_SWISH(x)", decompose_hard_swish}}},
    {"decompose_softmax",
     "Spells out Softmax with ReduceMax, Exp, Sum and Div.",
     0,
     {{"decompose_softmax", "SOFTMAX(x)", decompose_softmax}}},
};

}  // namespace
}  // namespace circlet
