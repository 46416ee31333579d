// An operator on constants becomes a constant. The interpreter's own kernel computes it.
#include <algorithm>

#include "interpreter/interpreter.h"
#include "ir/operator.h"
#include "passes/activations.h"
#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

constexpr int64_t kGrowthLimit = 16 << 10;

bool reads_only_constants(const Node& node) {
  return std::ranges::all_of(node.operands(), [](const Value* value) { return !value || is_known(value); });
}

// A constant is dropped once all its readers are folded, so each is credited with a share of it.
int64_t bytes_freed(const Node& node) {
  int64_t bytes = 0;
  for (const Value* operand : node.operands()) {
    if (!operand || !operand->is_constant() || operand->is_output() || operand->data->size() < 1024) continue;
    if (std::ranges::all_of(operand->uses(), [](const Use& use) { return reads_only_constants(*use.node); }))
      bytes += operand->data->size() / operand->uses().size();
  }
  return bytes;
}

bool outgrows(const std::vector<Value*>& results, const Node& node) {
  int64_t bytes = 0;
  for (const Value* result : results) bytes += result->shape().is_static() ? result->type.byte_size() : 0;
  return bytes > kGrowthLimit && bytes - bytes_freed(node) > kGrowthLimit;
}

Rewrite expand(const Match& m, Builder& build) { return folded(build, m.root()); }

Rewrite fold(const Match& m, Builder& build) {
  const Node& node = m.root();
  if (!can_run(node)) return decline("the operator has no kernel");
  if (definition_of(node).reads_only_shapes) {
    if (!m.operand(0)->shape().is_static()) return decline("the shape is dynamic");
  } else if (!reads_only_constants(node)) {
    return decline("an operand is not a constant");
  }
  if (node.activation() != Activation::NONE && !is_clamp(node.activation()))
    return decline("runtimes disagree on its fused activation");
  // Some results have a size only once they are computed.
  if (!outgrows(node.results(), node)) {
    if (std::vector<Value*> results = folded(build, node); !outgrows(results, node)) return results;
  }
  return decline("the model would grow by more than 16 KiB");
}

Rewrite fold_custom_add(const Match& m, Builder& build) {
  const Node& add = build.add_node(Code::ADD, {m["a"], m["b"]});
  if (outgrows(add.results(), m.root())) return decline("the model would grow by more than 16 KiB");
  return folded(build, add);
}

// Dequantize(Gather(c, i))  =>  Gather(Dequantize(c), i)
Rewrite dequantize_table(const Match& m, Builder& build) {
  const Type& type = m["table"]->type;
  if (!type.same_encoding(m["rows"]->type) || type.quantization.scale.size() > 1 || type.quantization.blocks)
    return decline("the table and its rows do not have one and the same scale");
  const Value* table = build.add(Code::DEQUANTIZE, {m["table"]}, {m.type().element, type.shape});
  return build.add(m.node("rows"), {folded(build, *table->producer())[0], m["i"]});
}

Rule folding(const char* pattern, Rewrite (*rewrite)(const Match&, Builder&) = fold) {
  return {.name = "fold",
          .pattern = pattern,
          .rewrite = rewrite,
          .phase = Phase::kRecognise,
          .tensors = Tensors::kAny,
          .keeps_activation = true,
          .needs_check = false};
}

const Pass kPassesForFolding[]{
    {"fold_constants",
     "Computes every operator whose operands are constants, unless that inflates the model.",
     1,
     {folding("ANY(#c) | SHAPE(x) | RANK(x)")}},
    {"fold_add_v2",
     "Computes a custom AddV2 of constants.",
     1,
     {folding("custom.AddV2(#a, #b)", fold_custom_add)}},
    {"fold_cast", "Computes a Cast of a constant.", 1, {folding("CAST(#c)")}},
    {"fold_densify",
     "Stores a sparse constant densely, in place of its Densify.",
     1,
     {folding("DENSIFY(#c)", expand)}},
    {"fold_dequantize",
     "Stores a quantized or float16 constant as float32, in place of its Dequantize.",
     1,
     {folding("DEQUANTIZE(#c)", expand),
      {"dequantize_table", "DEQUANTIZE(rows:GATHER(#table, i))", dequantize_table, Phase::kRecognise,
       Tensors::kAny}}},
    {"fold_dwconv", "Computes a DepthwiseConv2D of constants.", 1, {folding("DEPTHWISE_CONV_2D(#x, #w)")}},
    {"fold_fully_connected",
     "Computes a FullyConnected of constants.",
     1,
     {folding("FULLY_CONNECTED(#x, #w)")}},
    {"fold_gather", "Computes a Gather of constants.", 1, {folding("GATHER(#c, #i)")}},
    {"fold_mul", "Computes a Mul of constants.", 1, {folding("#a * #b")}},
    {"fold_reshape", "Computes a Reshape of a constant.", 1, {folding("RESHAPE(#c)")}},
    {"fold_shape", "Turns the Shape of a static tensor into a constant.", 1, {folding("SHAPE(x)")}},
    {"fold_sparse_to_dense",
     "Computes a SparseToDense of constants.",
     1,
     {folding("SPARSE_TO_DENSE(i, #shape)")}},
    {"fold_squeeze", "Computes a Squeeze of a constant.", 1, {folding("SQUEEZE(#c)")}},
};

}  // namespace
}  // namespace circlet
