// One rule a node. Each decodes its operands to the layout that Circle wants, builds Circle's operators and
// encodes their result. That is right wherever the node stands, and the surplus codecs cancel afterwards.
#include <algorithm>
#include <set>

#include "canonical/dialect.h"
#include "canonical/window_lowering.h"
#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet::canonical {
namespace {

// One node's view of its operands as tensors.
struct Lowering {
  const Node& node;
  Builder& build;

  // An empty layout is Circle's usual one for the domain.
  Value* tensor(int position, std::string_view layout = "") const {
    Value* operand = node.operand(position);
    const Domain domain = operand->type.domain;
    return domain == Domain::kTensor ? operand : build.add(codec_of(domain).decoding(layout), {operand});
  }
  std::vector<int> list(std::string_view name) const {
    const std::vector<int64_t> items = node.options.integers(name);
    return {items.begin(), items.end()};
  }
  const Shape& shape() const { return node.result().shape(); }
  int axis() const { return shape().axis(node.options.integer("axis")); }
};

using Lower = std::function<Value*(const Lowering&)>;

Lower elementwise(Code code) {
  return [code](const Lowering& l) {
    return l.build.add(code,
                       l.node.operand(1) ? std::vector{l.tensor(0), l.tensor(1)} : std::vector{l.tensor(0)});
  };
}

Value* convolution(const Lowering& l) {
  Value *input = l.tensor(0), *filter = l.tensor(1);
  const bool is_transposed = l.node.opcode == Kind::TransposedConv2D;
  return (is_transposed ? lowered_transposed_convolution : lowered_convolution)(l.build, l.node, input,
                                                                                filter);
}

Value* pool(const Lowering& l) { return lowered_pool(l.build, l.node, l.tensor(0)); }

Value* matrix_product(const Lowering& l) {
  return l.build.add(Code::FULLY_CONNECTED,
                     {l.tensor(0), l.tensor(1, "WH"), zero_bias(l.build, l.shape()[1])});
}

Value* tensor_bias_add(const Lowering& l) {
  Value* bias = l.tensor(1);
  Shape shape = bias->shape();
  shape.resize(l.shape().rank() - l.axis(), 1);
  return l.build.add(Code::ADD, {l.tensor(0), shape.rank() == 1 ? bias : l.build.reshape(bias, shape)});
}

// Unlike BroadcastTo, Tile needs to know only the sizes that change.
Value* tensor_broadcast(const Lowering& l) {
  std::vector<int> multiples = l.shape();
  for (int axis = 0; axis < l.shape().rank(); ++axis) {
    if (l.tensor(0)->shape()[axis] != 1) multiples[axis] = 1;
  }
  return l.build.add(Code::TILE, {l.tensor(0), l.build.integers(multiples)});
}

Value* tensor_reduce(const Lowering& l) {
  std::set<int> axes;
  for (const int axis : l.list("axes")) axes.insert(l.shape().axis(axis));
  return l.build.add({Code::MEAN, {{"keep_dims", true}}},
                     {l.tensor(0), l.build.integers({axes.begin(), axes.end()})});
}

Value* tensor_softmax(const Lowering& l) {
  if (l.axis() == l.shape().rank() - 1) return l.build.add(Code::SOFTMAX, {l.tensor(0)});
  Axes swap = all_axes(l.shape().rank());
  std::swap(swap[l.axis()], swap.back());
  return l.build.transpose(l.build.add(Code::SOFTMAX, {l.build.transpose(l.tensor(0), swap)}), swap);
}

Value* tensor_constant_pad(const Lowering& l) {
  const int rank = l.shape().rank();
  const std::vector<int> front = option_list(l.node.options, "front", rank, 0),
                         back = option_list(l.node.options, "back", rank, 0);
  std::vector<int> amounts;
  for (int axis = 0; axis < rank; ++axis) amounts.insert(amounts.end(), {front[axis], back[axis]});
  Value *paddings = l.build.constant(Tensor::of({rank, 2}, amounts), "paddings"), *value = l.tensor(1);
  if (value->is_constant() && is_all(*value, 0)) return l.build.add(Code::PAD, {l.tensor(0), paddings});
  return l.build.add(Code::PADV2, {l.tensor(0), paddings, value});
}

Pass lowering(std::string_view name, Kind kind, std::string_view summary, const Lower& lower) {
  const auto rewrite = [lower](const Match& m, Builder& build) -> Rewrite {
    const int first_new = build.graph().value_id_limit();
    Value* tensor = lower({m.root(), build});
    if (m.type().domain == Domain::kTensor) return tensor;
    // The encoder will cancel, and the name and the known sizes should outlive it.
    if (tensor->id() >= first_new) {
      tensor->name = m.root().result().name;
      tensor->type.shape = tensor->shape().refined_by(m.shape());
    }
    return build.add(codec_of(m.type().domain).encoding(), {tensor});
  };
  return {name, summary, 0, {{name, Opcode(kind).name() + "()", rewrite, Phase::kRecognise}}};
}

const Pass kLowerings[]{
    lowering("lower_forward", Kind::Forward, "Removes a canonical Forward.",
             [](const Lowering& l) { return l.tensor(0); }),
    lowering("lower_relu", Kind::ReLU, "Lowers a canonical ReLU.", elementwise(Code::RELU)),
    lowering("lower_relu6", Kind::ReLU6, "Lowers a canonical ReLU6.", elementwise(Code::RELU6)),
    lowering("lower_tanh", Kind::Tanh, "Lowers a canonical Tanh.", elementwise(Code::TANH)),
    lowering("lower_eltwise_sqrt", Kind::EltwiseSqrt, "Lowers a canonical EltwiseSqrt.",
             elementwise(Code::SQRT)),
    lowering("lower_eltwise_add", Kind::EltwiseAdd, "Lowers a canonical EltwiseAdd.", elementwise(Code::ADD)),
    lowering("lower_eltwise_sub", Kind::EltwiseSub, "Lowers a canonical EltwiseSub.", elementwise(Code::SUB)),
    lowering("lower_eltwise_mul", Kind::EltwiseMul, "Lowers a canonical EltwiseMul.", elementwise(Code::MUL)),
    lowering("lower_eltwise_div", Kind::EltwiseDiv, "Lowers a canonical EltwiseDiv.", elementwise(Code::DIV)),
    lowering("lower_eltwise_max", Kind::EltwiseMax, "Lowers a canonical EltwiseMax.",
             elementwise(Code::MAXIMUM)),
    lowering("lower_conv2d", Kind::Conv2D, "Lowers a canonical Conv2D.", convolution),
    lowering("lower_depthwise_conv2d", Kind::DepthwiseConv2D, "Lowers a canonical DepthwiseConv2D.",
             convolution),
    lowering("lower_transposed_conv2d", Kind::TransposedConv2D, "Lowers a canonical TransposedConv2D.",
             convolution),
    lowering("lower_max_pool2d", Kind::MaxPool2D, "Lowers a canonical MaxPool2D.", pool),
    lowering("lower_avg_pool2d", Kind::AvgPool2D, "Lowers a canonical AvgPool2D.", pool),
    // NHWC puts the depth last, where broadcasting adds a vector.
    lowering("lower_feature_bias_add", Kind::FeatureBiasAdd, "Lowers a canonical FeatureBiasAdd to an Add.",
             elementwise(Code::ADD)),
    lowering("lower_tensor_bias_add", Kind::TensorBiasAdd, "Lowers a canonical TensorBiasAdd to an Add.",
             tensor_bias_add),
    lowering("lower_mat_mul", Kind::MatMul, "Lowers a canonical MatMul to a FullyConnected.", matrix_product),
    lowering("lower_fixed_reshape", Kind::FixedReshape, "Lowers a canonical FixedReshape.",
             [](const Lowering& l) { return l.build.reshape(l.tensor(0), l.shape()); }),
    lowering("lower_tensor_concat", Kind::TensorConcat, "Lowers a canonical TensorConcat.",
             [](const Lowering& l) {
               return l.build.add({Code::CONCATENATION, {{"axis", l.axis()}}}, {l.tensor(0), l.tensor(1)});
             }),
    lowering("lower_tensor_transpose", Kind::TensorTranspose, "Lowers a canonical TensorTranspose.",
             [](const Lowering& l) { return l.build.transpose(l.tensor(0), l.list("perm")); }),
    lowering("lower_tensor_broadcast", Kind::TensorBroadcast, "Lowers a canonical TensorBroadcast to a Tile.",
             tensor_broadcast),
    lowering("lower_tensor_reduce", Kind::TensorReduce, "Lowers a canonical TensorReduce to a Mean.",
             tensor_reduce),
    lowering("lower_tensor_softmax", Kind::TensorSoftmax, "Lowers a canonical TensorSoftmax.",
             tensor_softmax),
    lowering("lower_tensor_constant_pad", Kind::TensorConstantPad, "Lowers a canonical TensorConstantPad.",
             tensor_constant_pad),
};

std::vector<Rule> all_lowerings() {
  std::vector<Rule> rules;
  for (const Pass& pass : kLowerings) rules.push_back(pass.rules[0]);
  return rules;
}

const Pass kLowerCanonical{
    "lower_canonical", "Lowers every node of the canonical dialect to Circle's operators, between codecs.", 1,
    all_lowerings()};

}  // namespace
}  // namespace circlet::canonical
