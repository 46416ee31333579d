// Transposes are merged with each other, and moved down to meet each other.
#include <algorithm>

#include "ir/operator.h"
#include "passes/layout.h"
#include "passes/pass.h"

namespace circlet {
namespace {

// A run of elements along one axis: how many, and how far apart they lie in the source.
struct Stretch {
  int64_t size;
  int64_t stride;
};

// Innermost first. Axes that are neighbours in the source too make one stretch.
std::vector<Stretch> stretches_of(const Shape& source, const Axes& permutation) {
  std::vector<Stretch> stretches;
  for (const int axis : permutation | std::views::reverse) {
    const int64_t stride = source.strides()[axis];
    if (!stretches.empty() && stretches.back().size * stretches.back().stride == stride) {
      stretches.back().size *= source[axis];
    } else if (source[axis] > 1) {
      stretches.push_back({source[axis], stride});
    }
  }
  return stretches;
}

// Follows each stretch through the Reshape and the second Transpose. The order is kept if the strides fall.
Rewrite undo_transposes(const Match& m, Builder& build) {
  const Shape& middle = m["middle"]->shape();
  if (m["x"]->shape().count() <= 0 || !middle.is_static()) return decline("a shape is dynamic or empty");
  std::vector<Stretch> left = stretches_of(m["x"]->shape(), permutation_of(m.node("first")));
  std::vector<std::vector<int64_t>> strides(middle.rank());
  for (int axis = 0; axis < middle.rank(); ++axis) {
    for (int64_t wanted = middle[axis]; wanted > 1;) {
      Stretch& outermost = left.back();
      const int64_t taken = std::min(wanted, outermost.size);
      if (std::max(wanted, outermost.size) % taken != 0) return decline("the elements end in another order");
      wanted /= taken;
      outermost.size /= taken;
      strides[axis].push_back(outermost.stride * outermost.size);
      if (outermost.size == 1) left.pop_back();
    }
  }
  std::vector<int64_t> all;
  for (const int axis : permutation_of(m.root()))
    all.insert(all.end(), strides[axis].begin(), strides[axis].end());
  if (!std::ranges::is_sorted(all, std::greater())) return decline("the elements end in another order");
  return reshaped(build, m["x"], m.shape());
}

// op(Transpose(x, p), Transpose(y, p))  =>  Transpose(op(x, y), p). A constant is permuted back.
Rewrite forward_transpose(const Match& m, Builder& build) {
  const Node& node = m.root();
  if (!follows_axes(node) || !definition_of(node).is_elementwise)
    return decline("the operator is not elementwise");
  if (m.type().element != m["x"]->type.element) return decline("the operator changes the type");
  if (m.shape().rank() != m["x"]->shape().rank()) return decline("another operand raises the rank");
  if (!m["t"]->type.same_encoding(m["x"]->type) || (m["u"] && !m["u"]->type.same_encoding(m["y"]->type)))
    return decline("the Transpose changes the quantization");
  const Axes permutation = permutation_of(m.node("t"));
  if (m["u"] && permutation_of(m.node("u")) != permutation) return decline("the permutations differ");
  const auto is_ready = [&](const Value* value) {
    return value == m["t"] || value == m["u"] || value->is_constant();
  };
  if (!std::ranges::all_of(node.operands(), is_ready))
    return decline("another operand would need a Transpose");
  if (m.shape().settled().count() >
      std::max(m["t"]->shape().settled().count(), m["u"] ? m["u"]->shape().settled().count() : 0))
    return decline("the Transpose would have more elements to move");
  return in_layout(build, node, inverse(permutation), {{m["t"], m["x"]}, {m["u"], m["y"]}});
}

Rewrite absorb_into_mean(const Match& m, Builder& build) {
  if (!follows_axes(m.root()) || !m["t"]->type.same_encoding(m["x"]->type))
    return decline("the Transpose changes the quantization");
  const Axes back = inverse(permutation_of(m.node("t")));
  if (!std::ranges::is_sorted(restoring_permutation(m.root(), back)))
    return decline("the axes that are left change their order");
  return in_layout(build, m.root(), back, {{m["t"], m["x"]}});
}

const Pass kPassesForTransposes[]{
    {"remove_redundant_transpose",
     "Merges two Transposes in a row, or removes both.",
     1,
     {merging_transposes()}},
    {"remove_unnecessary_transpose",
     "Turns a Transpose, a Reshape and a Transpose that undoes the first into one Reshape.",
     1,
     {{"undo_transposes", "TRANSPOSE(middle:RESHAPE(first:TRANSPOSE(x, #p)), #q)", undo_transposes,
       Phase::kSimplify, Tensors::kOneGrid}}},
    {"forward_transpose_op",
     "Moves a Transpose below an elementwise operator.",
     1,
     {{.name = "forward_transpose",
       .pattern = "ANY(t:TRANSPOSE(x, #p), u:TRANSPOSE(y, #q)) | ANY(t:TRANSPOSE(x, #p)) | ANY(#c, "
                  "t:TRANSPOSE(x, #p))",
       .rewrite = forward_transpose,
       .phase = Phase::kMove,
       .tensors = Tensors::kAny,
       .keeps_activation = true}}},
    {"fuse_transpose_with_mean",
     "Removes a Transpose before a Mean, which takes other axes instead.",
     1,
     {{"absorb_into_mean", "MEAN(t:TRANSPOSE(x, #p), #axes)", absorb_into_mean, Phase::kSimplify,
       Tensors::kAny, /*may_be_shared=*/{"t"}}}},
};

}  // namespace
}  // namespace circlet
