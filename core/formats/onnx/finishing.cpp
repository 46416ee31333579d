#include "formats/onnx/finishing.h"

#include <cmath>

#include "passes/operands.h"
#include "passes/optimize.h"

namespace circlet::onnx {
namespace {

// Where the axis that has a scale for each index ends up; empty if a Reshape merges it with another.
std::optional<int> moved_axis(const Node& move, int axis) {
  if (move.code() == Code::TRANSPOSE) return inverse(permutation_of(move))[axis];
  const Shape &from = move.operand(0)->shape(), &to = move.result().shape();
  for (int other = 0; other < to.rank(); ++other) {
    if (to[other] == from[axis] && to.count(0, other) == from.count(0, axis)) return other;
  }
  return std::nullopt;
}

// Rearranges weights, even those that have other readers. Layers that shared weights go on sharing the bytes.
class WeightFolder {
 public:
  explicit WeightFolder(int64_t foldable_bytes) : foldable_bytes_(foldable_bytes) {}

  std::vector<Rule> rules() {
    return {{"fold", "TRANSPOSE(#w, #p) | RESHAPE(#w, #p) | DILATE(#w, #p) | SPLIT(#p, #w)",
             std::bind_front(&WeightFolder::fold_reals, this)},
            {.name = "fold",
             .pattern = "TRANSPOSE(reals:DEQUANTIZE(#w), #p) | RESHAPE(reals:DEQUANTIZE(#w), #p)",
             .rewrite = std::bind_front(&WeightFolder::fold_codes, this),
             .tensors = Tensors::kAny,
             .may_be_shared = {"reals"}}};
  }

 private:
  void spend(const Match& m) {
    foldable_bytes_ -= m.type().byte_size() * m.root().results().size();
    require(foldable_bytes_ >= 0, "the model would grow too much");
  }

  // The stored elements, as the root's Transpose or Reshape leaves them.
  Tensor moved(const Match& m, Builder& build) {
    const Tensor plain{{m["w"]->type.element, m["w"]->shape()}, *m["w"]->data};
    if (m.root().code() == Code::RESHAPE) return plain.reshaped(m.shape());
    const std::tuple key{&build.graph(), m["w"]->id(), permutation_of(m.root())};
    if (!transposed_.contains(key)) {
      spend(m);
      const Node& transpose = build.add_node(m.root(), {build.constant(plain), m["p"]});
      transposed_[key] = folded(build, transpose)[0]->constant();
    }
    return transposed_[key];
  }

  Rewrite fold_reals(const Match& m, Builder& build) {
    if (m.root().code() == Code::TRANSPOSE || m.root().code() == Code::RESHAPE)
      return build.constant(moved(m, build));
    spend(m);
    return folded(build, m.root());
  }

  Rewrite fold_codes(const Match& m, Builder& build) {
    Quantization grid = m["w"]->type.quantization;
    const std::optional<int> axis = grid.is_per_channel() ? moved_axis(m.root(), grid.axis) : 0;
    if (!axis) {
      spend(m);
      return build.constant(Tensor::of(m.shape(), m["w"]->constant().reals()));
    }
    Tensor codes = moved(m, build);
    grid.axis = *axis;
    codes.type.quantization = grid;
    return build.add(Code::DEQUANTIZE, {build.constant(codes, "codes")});
  }

  int64_t foldable_bytes_;
  std::map<std::tuple<Graph*, int, Axes>, Tensor> transposed_;
};

// FC(Reshape(Transpose(x)), W)  =>  FC(Reshape(x), W'), where each row of W' is in the order of x.
Rewrite absorb_transpose(const Match& m, Builder& build) {
  const Axes permutation = permutation_of(m.node("moved"));
  const Shape &weights = m["w"]->shape(), &moved = m["moved"]->shape(), &rows = m["rows"]->shape();
  if (moved.empty() || permutation[0] != 0 || moved.count(1, moved.rank()) != weights[1] ||
      rows.rank() != 2 || rows[1] != weights[1] || m["w"]->uses().size() > 1)
    return decline("a row is not one whole sample");
  Shape shape = moved;
  shape[0] = weights[0];
  const Value* arranged =
      build.transpose(build.constant(m["w"]->constant().reshaped(shape)), inverse(permutation));
  const Tensor reordered = folded(build, *arranged->producer())[0]->constant().reshaped(weights);
  return build.add(m.root(),
                   {build.reshape(m["x"], rows), build.constant(reordered, "weights"), m.operand(2)});
}

// Activations that exporters spell out. As one operator, each is faster and is rounded once when quantized.
std::vector<Rule> activation_rules() {
  const auto becomes = [](const Operation& operation) {
    return [operation](const Match& m, Builder& build) -> Rewrite { return build.add(operation, {m["x"]}); };
  };
  const std::string gate = "(1 + TANH((x + x * x * x * 0.044715) * 0.79788456))";
  return {{"fuse_gelu", formatted("x * 0.5 * {0} | x * {0} * 0.5 | x * ({0} * 0.5)", gate),
           becomes({Code::GELU, {{"approximate", true}}})},
          {"fuse_hard_swish", "x * (RELU6(x + 3) * 0.16666667 | RELU6(x + 3) / 6) | x * RELU6(x + 3) / 6",
           becomes(Code::HARD_SWISH)}};
}

// Attention divides its scores by a constant, and few runtimes can divide quantized values.
Rewrite multiply_by_reciprocal(const Match& m, Builder& build) {
  const float reciprocal = m["c"]->shape().empty() ? 1 / m["c"]->constant().reals()[0] : 0;
  if (!std::isnormal(reciprocal)) return decline("the divisor is not one ordinary number");
  return build.add(Code::MUL, {m["scores"], build.real(reciprocal)});
}

// Neither Circle nor TFLite has Erf. On [−4, 4], this fit of tanh(x × P(x²)) is within 6e-8 of it.
Rewrite expand_erf(const Match& m, Builder& build) {
  constexpr float kCoefficients[]{1.58961788e-07F,  -5.98571649e-06F, 8.97127352e-05F, -0.000625719938F,
                                  -0.000184383306F, 0.102765481F,     1.12837971F};
  Value* x = build.add(Code::MINIMUM, {build.add(Code::MAXIMUM, {m["x"], build.real(-4)}), build.real(4)});
  Value *square = build.add(Code::MUL, {x, x}), *sum = nullptr;
  for (const float coefficient : kCoefficients) {
    Value* term = build.real(coefficient);
    sum = sum ? build.add(Code::ADD, {build.add(Code::MUL, {square, sum}), term}) : term;
  }
  return build.add(Code::TANH, {build.add(Code::MUL, {x, sum})});
}

}  // namespace

void lower_imported(Module& module, int64_t foldable_bytes) {
  WeightFolder folder(foldable_bytes);
  std::vector<Rule> rules = folder.rules();
  rules.append_range(activation_rules());
  for (const std::string_view name : {"lower_canonical", "cancel_codecs", "fuse_bias_add", "fuse_gelu"})
    rules.append_range(pass_named(name).rules);
  apply_rules(module, rules);
  for (const Graph& graph : module.graphs) {
    for (const Node& node : graph.nodes()) {
      if (node.opcode.is_circle()) continue;
      fail("{} cannot be lowered; to see why, import with --canonical and optimise with --explain",
           describe(*(node.result().uses().empty() ? &node : node.result().uses()[0].node)));
    }
  }
  apply_rules(module, {{"expand_erf", "custom.Erf(x)", expand_erf},
                       {"multiply_by_reciprocal", "scores:BATCH_MATMUL() / #c", multiply_by_reciprocal},
                       {.name = "absorb_transpose",
                        .pattern = "FULLY_CONNECTED(rows:RESHAPE(moved:TRANSPOSE(x, #p)), #w)",
                        .rewrite = absorb_transpose,
                        .keeps_activation = true}});
}

}  // namespace circlet::onnx
