#include "passes/layout.h"

#include <algorithm>

#include "ir/operator.h"

namespace circlet {
namespace {

bool is_parameter(const Node& node, int position) {
  return definition_of(node).operand_at(position).kind == Operand::Kind::kParameter;
}

bool can_transpose(const Value* value) {
  const Quantization& grid = value->type.quantization;
  return value->shape().is_ranked() && bits_of(value->type.element) >= 8 && !value->type.sparsity &&
         !grid.is_per_channel() && !grid.blocks && !grid.mx_axis && !grid.custom;
}

Value* permuted_data(Builder& build, Value* value, const Axes& permutation) {
  const Shape shape = raised(value->shape(), static_cast<int>(permutation.size()));
  if (!value->is_constant())
    return transposed(build, shape == value->shape() ? value : build.reshape(value, shape), permutation);
  Value* moved = transposed(build, build.constant(value->constant().reshaped(shape)), permutation);
  return moved->is_constant() ? moved : folded(build, *moved->producer())[0];
}

// Either axes, which are renumbered, or a table with one row an axis, whose rows are reordered.
Value* permuted_parameter(Builder& build, const Node& node, int position, const Axes& permutation) {
  const Tensor tensor = node.operand(position)->constant();
  const std::string_view name = definition_of(node).operand_at(position).name;
  const std::vector<int64_t> old = tensor.integers();
  std::vector<int64_t> integers;
  if (name == "axis" || name == "axes") {
    const int rank = static_cast<int>(permutation.size());
    for (const int64_t axis : old) integers.push_back(inverse(permutation)[(axis + rank) % rank]);
  } else if (node.code() == Code::SPLIT_V) {
    return node.operand(position);
  } else {
    const size_t width = old.size() / permutation.size();
    for (const int axis : permutation)
      integers.insert(integers.end(), &old[axis * width], &old[axis * width] + width);
  }
  return build.constant(Tensor::from_integers(tensor.type, integers), name);
}

Rewrite merge_transposes(const Match& m, Builder& build) {
  return transposed(build, m["x"], composed(permutation_of(m.node("inner")), permutation_of(m.root())));
}

}  // namespace

bool is_reduction(const Node& node) {
  constexpr std::array kReductions{Code::MEAN, Code::SUM, Code::REDUCE_MAX, Code::REDUCE_MIN,
                                   Code::REDUCE_PROD};
  return std::ranges::contains(kReductions, node.code());
}

int data_rank(const Node& node) {
  return (is_reduction(node) ? *node.operand(0) : node.result()).shape().rank();
}

bool follows_axes(const Node& node) {
  constexpr std::array kToldAxes{Code::CONCATENATION, Code::SPLIT, Code::SPLIT_V,   Code::SLICE,
                                 Code::PAD,           Code::PADV2, Code::MIRROR_PAD};
  const Operator* definition = find_definition(node.opcode);
  if (!definition || has_effects(node) || node.operands().empty()) return false;
  if (!definition->is_elementwise && !is_reduction(node) && !std::ranges::contains(kToldAxes, node.code()))
    return false;
  if (node.operands().size() > definition->operands.size() && !definition->operands.back().repeats)
    return false;
  for (int i = 0; i < std::ssize(node.operands()); ++i) {
    const Value* operand = node.operand(i);
    if (!operand || !(is_parameter(node, i) ? operand->is_constant() : can_transpose(operand))) return false;
  }
  return std::ranges::all_of(node.results(), can_transpose) && data_rank(node) > 1;
}

std::vector<int> permuted_operands(const Node& node) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(node.operands()); ++i) {
    const bool is_number =
        node.operand(i)->shape().count() == 1 && node.operand(i)->shape().rank() < data_rank(node);
    if (!is_parameter(node, i) && !is_number) positions.push_back(i);
  }
  return positions;
}

Value* transposed(Builder& build, Value* input, const Axes& permutation) {
  return std::ranges::is_sorted(permutation) ? input : build.transpose(input, permutation);
}

Axes restoring_permutation(const Node& node, const Axes& permutation) {
  if (!is_reduction(node) || node.options.flag("keep_dims")) return inverse(permutation);
  const Axes reduced = reduced_axes(node);
  Axes left;
  for (const int axis : permutation) {
    const auto before = std::ranges::lower_bound(reduced, axis) - reduced.begin();
    if (!std::ranges::contains(reduced, axis)) left.push_back(axis - static_cast<int>(before));
  }
  return inverse(left);
}

std::vector<Value*> in_layout(Builder& build, const Node& node, const Axes& permutation,
                              const ReadyOperands& ready) {
  Operation operation = node;
  if (node.code() == Code::CONCATENATION)
    operation.options.set("axis",
                          inverse(permutation)[node.result().shape().axis(node.options.integer("axis"))]);

  std::vector<Value*> operands = node.operands();
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (is_parameter(node, i)) operands[i] = permuted_parameter(build, node, i, permutation);
  }
  for (const int i : permuted_operands(node)) {
    const auto found = std::ranges::find(ready, operands[i], &ReadyOperands::value_type::first);
    operands[i] = found != ready.end() ? found->second : permuted_data(build, operands[i], permutation);
  }

  std::vector<Value*> results = add_like(build, node, operation, operands).results();
  for (Value*& result : results) result = transposed(build, result, restoring_permutation(node, permutation));
  return results;
}

Rule merging_transposes() {
  return {.name = "merge_transposes",
          .pattern = "TRANSPOSE(inner:TRANSPOSE(x, #p), #q)",
          .rewrite = merge_transposes,
          .tensors = Tensors::kOneGrid,
          .may_be_shared = {"inner"}};
}

}  // namespace circlet
