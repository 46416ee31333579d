#include "formats/onnx/finishing.h"

#include "passes/operands.h"
#include "passes/optimize.h"

namespace circlet::onnx {
namespace {

// Rearranges weights, even those that have other readers. Layers that shared weights go on sharing the bytes.
class WeightFolder {
 public:
  explicit WeightFolder(int64_t foldable_bytes) : foldable_bytes_(foldable_bytes) {}

  Rewrite operator()(const Match& m, Builder& build) {
    const Tensor weights = m["w"]->constant();
    if (m.root().code() == Code::RESHAPE) return build.constant(weights.reshaped(m.shape()));
    const Key key{&build.graph(), m["w"]->id(), m["p"]->constant().integers()};
    if (m.root().code() == Code::TRANSPOSE && transposed_.contains(key))
      return build.constant(transposed_[key]);
    foldable_bytes_ -= m.type().byte_size() * m.root().results().size();
    if (foldable_bytes_ < 0) return decline("the model would grow too much");
    const std::vector<Value*> results = folded(build, m.root());
    if (m.root().code() == Code::TRANSPOSE) transposed_[key] = results[0]->constant();
    return results;
  }

 private:
  using Key = std::tuple<const Graph*, int, std::vector<int64_t>>;

  int64_t foldable_bytes_;
  std::map<Key, Tensor> transposed_;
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

// x × (1 + erf(x / √2)) / 2, however the exporter has grouped the factors.
Rule gelu_rule() {
  const std::string gate = "(1 + custom.Erf(x / 1.41421356 | x * 0.70710678))";
  return {"fuse_gelu", formatted("x * {0} * 0.5 | x * 0.5 * {0} | {0} * 0.5 * x | x * {0} / 2", gate),
          [](const Match& m, Builder& build) -> Rewrite { return build.add(Code::GELU, {m["x"]}); }};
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
  std::vector<Rule> rules{
      gelu_rule(),
      {"fold", "TRANSPOSE(#w, #p) | RESHAPE(#w, #p) | DILATE(#w, #p) | SPLIT(#p, #w)", std::ref(folder)}};
  for (const std::string_view name : {"lower_canonical", "cancel_codecs", "fuse_bias_add"})
    rules.append_range(pass_named(name).rules);
  apply_rules(module, rules);
  apply_rules(module, {{"expand_erf", "custom.Erf(x)", expand_erf},
                       {.name = "absorb_transpose",
                        .pattern = "FULLY_CONNECTED(rows:RESHAPE(moved:TRANSPOSE(x, #p)), #w)",
                        .rewrite = absorb_transpose,
                        .keeps_activation = true}});
}

}  // namespace circlet::onnx
