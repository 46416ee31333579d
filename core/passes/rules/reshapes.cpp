// Operators that keep all elements in their order become a Reshape, or nothing.
#include <algorithm>

#include "ir/inference.h"
#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

Rewrite as_reshape(const Match& m, Builder& build) { return reshaped(build, m["x"], m.shape()); }

Rewrite single_as_reshape(const Match& m, Builder& build) {
  return m.root().operands().size() == 1 ? as_reshape(m, build) : decline("it packs several tensors");
}

Rewrite transpose_as_reshape(const Match& m, Builder& build) {
  Axes moved = permutation_of(m.root());
  std::erase_if(moved, [&](int axis) { return m["x"]->shape()[axis] == 1; });
  return std::ranges::is_sorted(moved) ? as_reshape(m, build) : decline("it reorders axes longer than 1");
}

// Asks the operator's own shape rule, with each dynamic size as large as can be.
bool takes_everything(const Match& m) {
  const auto is_backwards = [](int64_t stride) { return stride < 0; };
  if (m["strides"] && std::ranges::any_of(m["strides"]->constant().integers(), is_backwards)) return false;
  const DeclaredCall declared(m.root());
  Shape& input = declared.call.operand(0).type.shape;
  std::ranges::replace(input, kDynamic, INT32_MAX);
  return long_axes(infer_shapes(declared.call)->front()) == long_axes(input) &&
         !std::ranges::contains(input, 0);
}

Rewrite slice_as_reshape(const Match& m, Builder& build) {
  return takes_everything(m) ? as_reshape(m, build) : decline("it leaves out or reverses elements");
}

Rewrite drop_slice(const Match& m, Builder& /*build*/) {
  return takes_everything(m) ? m["x"] : decline("it leaves out or reverses elements");
}

Rewrite drop_reshape(const Match& m, Builder& /*build*/) {
  const bool same = m["x"]->shape() == m.shape() && std::ranges::count(m.shape(), kDynamic) <= 1;
  return same ? m["x"] : decline("it changes the shape");
}

// Whether `top` is computed, by a few elementwise operators that nothing else reads, from tensors that were
// reshaped from `shape`.
bool is_between_reshapes(const Value& top, const Shape& shape) {
  constexpr size_t kMostOperators = 64;
  constexpr std::array kElementwise{Code::ADD, Code::MUL, Code::TANH, Code::LOGISTIC, Code::RELU};
  std::vector<const Value*> tree{&top};
  for (size_t i = 0; i < tree.size(); ++i) {
    const Value& value = *tree[i];
    const Node* node = value.producer();
    if (!node || std::ranges::contains(node->operands(), nullptr) || node->operands().empty() ||
        i == kMostOperators || value.shape() != top.shape())
      return false;
    if (node->code() == Code::RESHAPE && node->operand(0)->shape() == shape) continue;
    if (!std::ranges::contains(kElementwise, node->code()) || value.uses().size() > 1 || value.is_output())
      return false;
    tree.insert(tree.end(), node->operands().begin(), node->operands().end());
  }
  return true;
}

// Reshape(op(a, b))  =>  op(Reshape(a), Reshape(b)), on its way up to the Reshapes that it undoes.
Rewrite lift_reshape(const Match& m, Builder& build) {
  if (m.shape().count() <= 0 || m.shape().rank() > std::max(4, m["op"]->shape().rank()) ||
      !is_between_reshapes(*m["op"], m.shape()))
    return decline("it does not undo Reshapes on all the operands before it");
  std::vector<Value*> operands = m.node("op").operands();
  for (Value*& operand : operands) operand = build.reshape(operand, m.shape());
  return build.add(m.node("op"), operands);
}

// Whether a Mean over one axis sees the same numbers before the Reshape.
bool commutes_with_mean(const Node& mean, const Shape& before, const Shape& after) {
  if (!mean.operand(1)->is_constant() || !mean.options.flag("keep_dims") || before.rank() != after.rank())
    return false;
  const Axes axes = reduced_axes(mean);
  return axes.size() == 1 && before.is_static() &&
         before.slice(0, axes[0] + 1) == after.slice(0, axes[0] + 1);
}

// op(Reshape(x), c)  =>  Reshape(op(x, c)), where c is one number.
Rewrite forward_reshape(const Match& m, Builder& build) {
  const Node& node = m.root();
  const Shape& shape = m["x"]->shape();
  const Operator* definition = find_definition(node.opcode);
  const bool is_mean = node.code() == Code::MEAN;
  if (is_mean ? !commutes_with_mean(node, shape, m["reshaped"]->shape())
              : !definition || !definition->is_elementwise)
    return decline("the operator is not elementwise");
  if (m.type().element != m["x"]->type.element || !m["reshaped"]->type.same_encoding(m["x"]->type) ||
      m.type().quantization.is_per_channel() || m["x"]->type.quantization.is_per_channel())
    return decline("the type or the quantization changes");
  if (shape.rank() > std::max(4, m.shape().rank())) return decline("the operator would get more than 4 axes");
  std::vector<Value*> operands = node.operands();
  for (Value*& operand : operands | std::views::take(is_mean ? 1 : operands.size())) {
    if (operand == m["reshaped"]) {
      operand = m["x"];
    } else if (!operand->is_constant() || operand->shape().count() != 1) {
      return decline("another operand is not one number");
    } else if (operand->shape().rank() > shape.rank()) {
      operand = build.constant(operand->constant().reshaped(Shape(shape.rank(), 1)));
    }
  }
  return reshaped(build, &add_like(build, node, node, operands).result(), m.shape());
}

Rewrite as_even_split(const Match& m, Builder& build) {
  const int axis = m["x"]->shape().axis(m["axis"]->constant().integers().front());
  const auto is_like_first = [&](const Value* piece) { return piece->shape()[axis] == m.shape()[axis]; };
  if (m.shape()[axis] <= 0 || !std::ranges::all_of(m.root().results(), is_like_first))
    return decline("the sizes differ");
  return build.add_node({Code::SPLIT, {{"num_splits", m.root().results().size()}}},
                        {build.integer(axis), m["x"]});
}

Rule moving(std::string_view name, const char* pattern, Rewrite (*rewrite)(const Match&, Builder&)) {
  return {name, pattern, rewrite, Phase::kSimplify, Tensors::kOneGrid, /*may_be_shared=*/{"inner"}};
}

constexpr const char* kStridedSlice = "STRIDED_SLICE(x, #begin, #end, #strides)";

const Pass kPassesForReshapes[]{
    {"forward_reshape_to_unaryop",
     "Moves a Reshape below an elementwise operator or a Mean.",
     1,
     {{.name = "forward_reshape",
       .pattern = "ANY(reshaped:RESHAPE(x)) | ANY(#c, reshaped:RESHAPE(x))",
       .rewrite = forward_reshape,
       .phase = Phase::kMove,
       .tensors = Tensors::kAny,
       .keeps_activation = true}}},
    {"remove_unnecessary_split",
     "Removes a Split into one piece.",
     1,
     {moving("drop_split", "SPLIT(axis, x)", pass_through)}},
    {"substitute_splitv_to_split",
     "Turns a SplitV into equal pieces into Split.",
     1,
     {moving("as_even_split", "SPLIT_V(x, #sizes, #axis)", as_even_split)}},
    {"substitute_expand_dims_to_reshape",
     "Turns ExpandDims into Reshape.",
     1,
     {moving("as_reshape", "EXPAND_DIMS(x, #axis)", as_reshape)}},
    {"substitute_squeeze_to_reshape",
     "Turns Squeeze into Reshape.",
     1,
     {moving("as_reshape", "SQUEEZE(x)", as_reshape)}},
    {"substitute_pack_to_reshape",
     "Turns a Pack of one tensor into Reshape.",
     1,
     {moving("as_reshape", "PACK(x)", single_as_reshape)}},
    {"substitute_transpose_to_reshape",
     "Turns a Transpose that moves only axes of size 1 into Reshape.",
     1,
     {moving("as_reshape", "TRANSPOSE(x, #perm)", transpose_as_reshape)}},
    {"substitute_strided_slice_to_reshape",
     "Turns a StridedSlice that only drops or adds axes of size 1 into Reshape.",
     1,
     {moving("as_reshape", kStridedSlice, slice_as_reshape)}},
    {"remove_unnecessary_slice",
     "Removes a Slice of the whole tensor.",
     1,
     {moving("drop_slice", "SLICE(x, #begin, #size)", drop_slice)}},
    {"remove_unnecessary_strided_slice",
     "Removes a StridedSlice of the whole tensor.",
     1,
     {moving("drop_slice", kStridedSlice, drop_slice)}},
    {"remove_redundant_reshape",
     "Merges two Reshapes in a row.",
     1,
     {moving("merge_reshapes", "RESHAPE(inner:RESHAPE(x))", as_reshape)}},
    {"remove_unnecessary_reshape",
     "Removes a Reshape to the same shape, and Reshapes that undo each other around elementwise operators.",
     1,
     {moving("drop_reshape", "RESHAPE(x) | RESHAPE(inner:RESHAPE(x))", drop_reshape),
      {.name = "lift_reshape",
       .pattern = "RESHAPE(op:(a + b | a * b | TANH(a) | LOGISTIC(a) | RELU(a)))",
       .rewrite = lift_reshape,
       .may_be_activated = {"op"}}}},
};

}  // namespace
}  // namespace circlet
