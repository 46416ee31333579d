// Circle's own operators are spelled out with those that TFLite has.
#include "passes/rules/tflite.h"

#include "ir/inference.h"
#include "ops/layer_geometry.h"
#include "passes/operands.h"
#include "passes/rules/recurrent.h"
#include "passes/rules/shuffling.h"
#include "support/checked.h"

namespace circlet {
namespace {

using Values = std::vector<Value*>;

Value* mean(Builder& build, Value* input, const Axes& axes) {
  return build.add({Code::MEAN, {{"keep_dims", true}}}, {input, build.integers(axes)});
}

// x / √(mean(x²) + epsilon)
Value* normalized(Builder& build, Value* x, const Axes& axes, const Node& norm) {
  Value* power = mean(build, build.add(Code::MUL, {x, x}), axes);
  Value* scale =
      build.add(Code::RSQRT, {build.add(Code::ADD, {power, build.real(norm.options.real("epsilon"))})});
  return build.add(Code::MUL, {x, scale});
}

Value* with_shape(Builder& build, Value* value, const Shape& shape) {
  if (value->shape() == shape) return value;
  return value->is_constant() ? build.constant(value->constant().reshaped(shape))
                              : build.reshape(value, shape);
}

// Applies one value a channel, to an axis that has `later_axes` after it.
Value* by_channel(Builder& build, Code code, Value* input, Value* values, int later_axes = 0) {
  if (values->is_constant() && is_all(*values, code == Code::MUL ? 1 : 0)) return input;
  Shape shape(later_axes + 1, 1);
  shape[0] = static_cast<int>(values->shape().count());
  return build.add(code, {input, with_shape(build, values, shape)});
}

Value* instance_norm(Builder& build, const Node& norm, const Values& operands) {
  const bool is_image = operands[0]->shape().rank() == 4;
  const Axes axes = is_image ? Axes{1, 2} : Axes{2};
  Value* result =
      normalized(build, build.add(Code::SUB, {operands[0], mean(build, operands[0], axes)}), axes, norm);
  result = by_channel(build, Code::MUL, result, operands[1], is_image ? 0 : 1);
  return by_channel(build, Code::ADD, result, operands[2], is_image ? 0 : 1);
}

Value* rms_norm(Builder& build, const Node& norm, const Values& operands) {
  return by_channel(build, Code::MUL, normalized(build, operands[0], {operands[0]->shape().rank() - 1}, norm),
                    operands[1]);
}

// x · cos + (−second, first) · sin, for pairs that are half a row apart (GPT-NeoX) or neighbours (GPT-J).
Value* rope(Builder& build, const Node& node, const Values& operands) {
  Value* x = operands[0];
  const bool has_neighbours = node.options.choice<schema::RoPEMode>("mode") == schema::RoPEMode::GPT_J;
  Value* pairs = has_neighbours ? build.reshape(x, {kDynamic, 2}) : x;
  const int last = pairs->shape().rank() - 1;
  const Values halves =
      build.add_node({Code::SPLIT, {{"num_splits", 2}}}, {build.integer(last), pairs}).results();
  Value* turned =
      build.add({Code::CONCATENATION, {{"axis", last}}}, {build.add(Code::NEG, {halves[1]}), halves[0]});
  if (has_neighbours) turned = build.reshape(turned, x->shape());
  return build.add(Code::ADD,
                   {build.add(Code::MUL, {x, operands[2]}), build.add(Code::MUL, {turned, operands[1]})});
}

// The size of the result that no tap falls outside of, or `axis.input` after the padding if that is more.
int uncropped_size(const kernels::WindowAxis& axis) {
  return checked_int(
      std::max((axis.output - int64_t{1}) * axis.stride + axis.kernel, int64_t{axis.padding} + axis.input));
}

Rewrite crop_with_slice(const Match& m, Builder& build) {
  if (!is_cropping_transpose_conv(m.root()) || !m.shape().is_static())
    return decline("it crops nothing, or is dynamic");
  const kernels::Window window = layer_geometry(DeclaredCall(m.root()).call).window;
  const Shape whole{m.shape()[0], uncropped_size(window.y), uncropped_size(window.x), m.shape()[3]};
  Operation operation = m.root();
  operation.options.set("padding", Padding::VALID);
  Values operands = m.root().operands();
  operands[0] = build.integers(whole);
  const Node& uncropped = add_like(build, m.root(), operation, operands);
  if (is_cropping_transpose_conv(uncropped)) return decline("its result is larger than its input can reach");
  const Axes first{0, static_cast<int>(window.y.padding), static_cast<int>(window.x.padding), 0};
  return build.add(Code::SLICE, {&uncropped.result(), build.integers(first), build.integers(m.shape())});
}

// No range is known for the tensors in between, so a quantized operator is computed in float.
Rule lowering(const char* pattern, Value* (*lower)(Builder&, const Node&, const Values&),
              bool ignores_activation = false) {
  const auto rewrite = [lower](const Match& m, Builder& build) -> Rewrite {
    Values operands = m.root().operands();
    for (Value*& operand : operands) {
      if (!operand || operand->type.element == Element::FLOAT32) continue;
      operand = operand->is_constant()
                    ? build.constant(Tensor::of(operand->shape(), operand->constant().reals()))
                    : build.add(Code::DEQUANTIZE, {operand}, {Element::FLOAT32, operand->shape()});
    }
    Value* result = lower(build, m.root(), operands);
    return m.type().is_quantized() ? build.add(Code::QUANTIZE, {result}, m.type()) : result;
  };
  return {.name = "lower",
          .pattern = pattern,
          .rewrite = rewrite,
          .phase = Phase::kFinish,
          .tensors = Tensors::kAny,
          .keeps_activation = ignores_activation};
}

const Pass kLower{.name = "lower_for_tflite",
                  .summary =
                      "Spells out what TFLite lacks: InstanceNorm, RmsNorm, RoPE, GRU, shuffled weights and "
                      "a TransposeConv that crops.",
                  .rules = {lowering("INSTANCE_NORM(x, gamma, beta)", instance_norm),
                            lowering("RMS_NORM(x, gamma)", rms_norm),
                            lowering("ROPE(x, sin, cos)", rope),
                            lowering("GRU(x)", unrolled_gru, /*ignores_activation=*/true),
                            {.name = "crop_with_slice",
                             .pattern = "TRANSPOSE_CONV(#size, w, x)",
                             .rewrite = crop_with_slice,
                             .phase = Phase::kFinish,
                             .tensors = Tensors::kAny,
                             .keeps_activation = true}},
                  .transform = unshuffle_weights};

}  // namespace

bool is_cropping_transpose_conv(const Node& node) {
  if (node.code() != Code::TRANSPOSE_CONV) return false;
  try {
    const kernels::Window window = layer_geometry(DeclaredCall(node).call).window;
    const auto fits = [&](const kernels::WindowAxis& axis) {
      if (axis.input == kDynamic || axis.output == kDynamic) return true;
      return slide(node.options.choice<Padding>("padding"), axis.input, axis.kernel, axis.stride).output ==
             axis.output;
    };
    return !fits(window.y) || !fits(window.x);
  } catch (const Error&) {
    return false;  // A faulty operator reports itself when it is run.
  }
}

}  // namespace circlet
