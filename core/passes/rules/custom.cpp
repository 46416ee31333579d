// TensorFlow's operators that old converters left as custom ones become built-in ones.
#include <algorithm>

#include "ops/custom_options.h"
#include "passes/layout.h"
#include "passes/pass.h"
#include "support/checked.h"

namespace circlet {
namespace {

bool holds_any_of(const Value* value, std::initializer_list<Element> elements) {
  return std::ranges::contains(elements, value->type.element);
}

Rewrite resolve_add(const Match& m, Builder& build) {
  using enum schema::TensorType;
  if (!holds_any_of(m["a"], {FLOAT32, INT32, INT16, INT8, UINT8}) ||
      m["a"]->type.element != m["b"]->type.element)
    return decline("ONE's Add does not take this type");
  const Node& add = add_like(build, m.root(), Code::ADD, {m["a"], m["b"]});
  if (m["wide"] && (!m.shape().is_static() || !m["b"]->shape().is_static() ||
                    add.result().shape() != m.shape() || !m["wide"]->type.same_encoding(m["a"]->type)))
    return decline("the BroadcastTo decides the shape");
  return add;
}

Rewrite resolve_broadcast(const Match& m, Builder& build) {
  return add_like(build, m.root(), Code::BROADCAST_TO, {m["x"], m["shape"]});
}

Rewrite resolve_batch_matmul(const Match& m, Builder& build) {
  const CustomOptions options(m.root());
  return add_like(
      build, m.root(),
      {Code::BATCH_MATMUL, {{"adjoint_lhs", options.flag("adj_x")}, {"adjoint_rhs", options.flag("adj_y")}}},
      {m["a"], m["b"]});
}

Value* with_last_axes_swapped(Builder& build, Value* input) {
  Axes axes = all_axes(input->shape().rank());
  std::swap(axes.back(), axes[axes.size() - 2]);
  return build.transpose(input, axes);
}

Rewrite resolve_matmul(const Match& m, Builder& build) {
  const auto is_usable = [](const Value* value) {
    return holds_any_of(value, {Element::FLOAT32, Element::UINT8, Element::INT16}) &&
           !value->type.quantization.is_per_channel();
  };
  if (!is_usable(m["a"]) || !is_usable(m["b"])) return decline("a FullyConnected does not take this type");
  if (m["a"]->shape().rank() < 2 || m["b"]->shape().rank() != 2)
    return decline("the second operand is no matrix");
  const CustomOptions options(m.root());
  Value* input = options.flag("transpose_a") ? with_last_axes_swapped(build, m["a"]) : m["a"];
  Value* weights = options.flag("transpose_b") ? m["b"] : with_last_axes_swapped(build, m["b"]);
  return add_like(build, m.root(), {Code::FULLY_CONNECTED, {{"keep_num_dims", input->shape().rank() > 2}}},
                  {input, weights, nullptr});
}

Rewrite resolve_split(const Match& m, Builder& build) {
  const auto narrowed = [&](const Value* constant) {
    std::vector<int> integers;
    for (const int64_t integer : constant->constant().integers()) integers.push_back(checked_int(integer));
    return build.constant(Tensor::of(constant->shape(), integers));
  };
  return add_like(build, m.root(), {Code::SPLIT_V, {{"num_splits", m.root().results().size()}}},
                  {m["x"], narrowed(m["sizes"]), narrowed(m["axis"])});
}

Rule resolving(const char* pattern, Rewrite (*rewrite)(const Match&, Builder&)) {
  return {"resolve", pattern, rewrite, Phase::kRecognise, Tensors::kAny, /*may_be_shared=*/{"wide"}};
}

const Pass kPassesForCustom[]{
    {"resolve_customop_add",
     "Turns a custom AddV2 into Add, and drops a BroadcastTo before it that Add can do itself.",
     1,
     {resolving(
         "custom.AddV2(wide:(custom.BroadcastTo(a, #s) | BROADCAST_TO(a, #s)), b) | "
         "custom.AddV2(b, wide:(custom.BroadcastTo(a, #s) | BROADCAST_TO(a, #s))) | custom.AddV2(a, b)",
         resolve_add)}},
    {"resolve_customop_batchmatmul",
     "Turns a custom BatchMatMulV2 into BatchMatMul.",
     1,
     {resolving("custom.BatchMatMulV2(a, b)", resolve_batch_matmul)}},
    {"resolve_customop_matmul",
     "Turns a custom MatMul into FullyConnected.",
     1,
     {resolving("custom.MatMul(a, b)", resolve_matmul)}},
    {"resolve_customop_splitv",
     "Turns a custom SplitV into the built-in one.",
     1,
     {resolving("custom.SplitV(x, #sizes, #axis)", resolve_split)}},
    {"resolve_former_customop",
     "Turns a custom BroadcastTo into the built-in one.",
     0,
     {resolving("custom.BroadcastTo(x, shape)", resolve_broadcast)}},
};

}  // namespace
}  // namespace circlet
