#include "passes/graph_maker.h"

#include "ir/operator.h"
#include "passes/operands.h"

namespace circlet {

GraphMaker::GraphMaker(uint64_t seed)
    : random(seed),
      is_quantized(random.chance(0.15F)),
      oddness_(random.pick(std::array{0.01F, 0.05F, 0.15F})) {
  Shape shape(random.pick(std::array{1, 2, 3, 4, 4, 4, 4, 5}));
  const int side = size();
  const bool is_cube = random.chance(0.4F);
  for (int& length : shape) length = is_cube ? side : size();
  for (int left = random.pick(std::array{0, 0, 0, 0, 1, 1, 2}); left > 0; --left)
    shape[random.chance(0.6F) ? 0 : random.integer(0, shape.rank() - 1)] = kDynamic;
  tensors_.push_back(input(shape));
}

std::vector<int> GraphMaker::permutation(int rank) {
  if (rank == 4 && random.chance(0.6F)) return random.chance(0.5F) ? Axes{0, 2, 3, 1} : Axes{0, 3, 1, 2};
  Axes axes = all_axes(rank);
  for (int i = 1; i < rank; ++i) std::swap(axes[i], axes[random.integer(0, i)]);
  return axes;
}

// With scales that are powers of two, no kernel rounds a tie in its own way.
Type GraphMaker::data_type(const Shape& shape) {
  if (!is_quantized) return {Element::FLOAT32, shape};
  return {
      Element::INT8,
      shape,
      {{random.pick(std::array{0.0625F, 0.0625F, 0.03125F, 0.25F})}, {random.pick(std::array{0, 0, -20})}}};
}

Value* GraphMaker::input(const Shape& shape, Element element) {
  return &graph_.add_input("x", element == Element::FLOAT32 ? data_type(shape) : Type{element, shape});
}

Value* GraphMaker::constant(const Shape& shape, float low, float high) {
  Reals reals(shape.count());
  for (float& real : reals) real = random.real(low, high);
  if (is_odd() && low < 0) std::ranges::fill(reals, random.pick(std::array{0.0F, 1.0F}));
  if (is_odd() && low < 0) reals[0] = 0;
  return build_.constant(Tensor::from_reals(data_type(shape), reals));
}

Value* GraphMaker::weights(const Shape& shape, float low, float high) {
  require(shape.count() > 0, "the shape is dynamic");
  if (low > 0) return constant(shape, low, high);
  if (is_odd()) return input(shape);
  for (Value* old : constants_) {
    if (old->shape() == shape && random.chance(0.3F)) return old;
  }
  Value* made = constant(shape, low, high);
  if (!is_quantized && is_odd()) {
    const Type narrow =
        random.chance(0.5F) ? Type{Element::FLOAT16, shape} : Type{Element::INT8, shape, {{0.02F}, {0}}};
    made = build_.add(Code::DEQUANTIZE,
                      {build_.constant(Tensor::from_reals(narrow, made->constant().reals()))}, made->type);
  }
  return constants_.emplace_back(made);
}

Value* GraphMaker::bias(int channels) {
  return is_quantized || random.chance(0.25F) ? nullptr : weights({channels});
}

Value* GraphMaker::number(float value) {
  const Shape shape(is_odd() ? random.integer(2, 5) : random.integer(0, 1), 1);
  return build_.constant(
      Tensor::from_reals(data_type(shape), Reals{is_odd() ? value * 1.5F + 0.25F : value}));
}

Value* GraphMaker::channel_values(const Value* x, float low, float high, int axis) {
  const Shape& full = x->shape();
  if (full.empty() || random.chance(0.15F))
    return weights(Shape(random.integer(0, full.rank()), 1), low, high);
  const int along = random.chance(0.2F) ? random.integer(0, full.rank() - 1) : full.axis(axis);
  Shape shape = is_odd() ? full.settled() : Shape(full.rank(), 1);
  shape[along] = full[along] == kDynamic || (full[along] == 1 && is_odd()) ? size() : full[along];
  while (shape.rank() > 1 && shape[0] == 1 && random.chance(0.6F)) shape.erase(shape.begin());
  return weights(is_odd() ? raised(shape, full.rank() + 1) : shape, low, high);
}

Value* GraphMaker::earlier() { return random.chance(0.8F) ? tensors_.back() : random.pick(tensors_); }

Value* GraphMaker::like(const Value* x) {
  std::vector<Value*> others;
  for (Value* tensor : tensors_) {
    if (tensor != x && tensor->shape() == x->shape()) others.push_back(tensor);
  }
  return others.empty() ? input(x->shape()) : random.pick(others);
}

const Node& GraphMaker::add_node(Operation operation, const std::vector<Value*>& operands) {
  if (operation.options.has("fused_activation_function") && is_odd()) {
    constexpr std::array kActivations{Activation::RELU, Activation::RELU, Activation::RELU6,
                                      Activation::RELU_N1_TO_1, Activation::TANH};
    operation.options.set("fused_activation_function", random.pick(kActivations));
  }
  for (const Value* operand : operands)
    require(!operand || operand->shape().settled().count() <= 2000, "it is too large");
  const Node& node = build_.add_node(operation, operands);
  const bool moves = definition_of(node).quantization == Role::kMovesValues;
  for (Value* result : node.results()) {
    if (!result->shape().is_ranked() || result->shape().count() == 0) continue;
    if (is_quantized && (moves ? is_odd() : random.chance(0.5F))) result->type = data_type(result->shape());
    if (is_odd()) graph_.add_output(*result);
    if (is_odd()) graph_.add_output(*build_.add(Code::NEG, {result}));
    tensors_.push_back(result);
  }
  require(node.result().shape().is_ranked() && node.result().shape().count() != 0, "the result is of no use");
  return node;
}

Value* GraphMaker::binary(Code code, Value* a, Value* b) {
  const bool is_swapped =
      code == Code::SUB ? is_odd() : code != Code::DIV && code != Code::POW && random.chance(0.4F);
  return add(code, {is_swapped ? b : a, is_swapped ? a : b});
}

Value* GraphMaker::mean(Value* x, std::vector<int> axes, bool keeps_axes, Code code) {
  const int rank = x->shape().rank();
  require(rank > 0, "there is no axis");
  if (is_odd()) axes.back() = random.integer(0, rank - 1);
  for (int& index : axes) index = axis(index, rank);
  return add({code, {{"keep_dims", keeps_axes != is_odd()}}}, {x, integers(axes)});
}

Value* GraphMaker::reshape(Value* x, Shape shape) {
  if (shape.is_static() && !shape.empty() && random.chance(0.3F))
    shape[random.integer(0, shape.rank() - 1)] = kDynamic;
  if (!shape.empty() && !x->shape().empty() && shape[0] == x->shape()[0] && is_odd()) shape[0] = 0;
  return add(Code::RESHAPE, {x, integers(shape)});
}

Module GraphMaker::finish() {
  for (Value* tensor : tensors_) {
    if (!tensor->is_read() && (tensor == tensors_.back() || random.chance(0.7F))) graph_.add_output(*tensor);
  }
  Module module;
  module.graphs.push_back(std::move(graph_));
  module.finish_edit();
  return module;
}

}  // namespace circlet
