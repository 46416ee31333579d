// Relu, Relu6 and ReluN1To1: found in other forms, and fused into the operator before them.
#include "passes/activations.h"
#include "passes/pass.h"

namespace circlet {
namespace {

// NONE if no single activation does the work of both.
Activation combined(Activation first, Activation second) {
  if (first == Activation::NONE || first == second) return second;
  const auto starts_at_zero = [](Activation one) {
    return one == Activation::RELU || one == Activation::RELU6;
  };
  return starts_at_zero(first) && starts_at_zero(second) ? Activation::RELU6 : Activation::NONE;
}

Rewrite fuse_activation(const Match& m, Builder& build) {
  const Node& node = m.node("op");
  if (!can_fuse_clamp(node))
    return decline("not every runtime applies an activation to the operator before it");
  if (m.type().element != Element::FLOAT32 && !m.type().is_quantized())
    return decline("the tensor is neither float32 nor quantized");
  if (!m.type().same_encoding(m["op"]->type)) return decline("the activation also changes the quantization");
  const Activation both = combined(node.activation(), fused_form_of(m.root().code()));
  if (both == Activation::NONE) return decline("the operator before it has another activation");
  return build.add(with_activation(node, both), node.operands(), m.type());
}

Rewrite as_relu6(const Match& m, Builder& build) { return build.add(Code::RELU6, {m["x"]}); }

const Pass kPassesForClamps[]{
    {"fuse_activation_function",
     "Moves a Relu, Relu6 or ReluN1To1 into the operator before it.",
     1,
     {{.name = "fuse_activation",
       .pattern = "RELU(op:ANY()) | RELU6(op:ANY()) | RELU_N1_TO_1(op:ANY())",
       .rewrite = fuse_activation,
       .tensors = Tensors::kAny,
       .may_be_activated = {"op"}}}},
    {"transform_min_max_to_relu6",
     "Turns a Minimum with 6 and a Maximum with 0 into Relu6.",
     1,
     {{"as_relu6", "MAXIMUM(MINIMUM(x, 6), 0) | MINIMUM(MAXIMUM(x, 0), 6)", as_relu6, Phase::kRecognise}}},
    {"transform_min_relu_to_relu6",
     "Turns a Minimum with 6 and a Relu into Relu6.",
     1,
     {{"as_relu6", "RELU(MINIMUM(x, 6)) | MINIMUM(RELU(x), 6)", as_relu6, Phase::kRecognise}}},
};

}  // namespace
}  // namespace circlet
