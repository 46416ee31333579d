#include "formats/onnx/converter.h"

namespace circlet::onnx {
namespace {

Array relu(Array x) { return x.element() == Element::FLOAT32 ? apply(Code::RELU, x) : maximum(x, 0); }

// log(1 + eˣ), without overflow.
Array softplus(Array x) {
  return relu(x) + apply(Code::LOG, apply(Code::EXP, apply(Code::NEG, apply(Code::ABS, x))) + 1);
}

// x where it is positive, and else alpha × (exp(x / width) − 1).
Array exponential_linear(Array x, float alpha, float width = 1) {
  if (alpha == 1 && width == 1) return apply(Code::ELU, x);
  return relu(x) + (apply(Code::EXP, minimum(x, 0) / width) - 1) * alpha;
}

Array clip(const Source& n) {
  const Array x = n.input();
  const auto bound = [&](const char* name, int position) {
    return n.has(name) ? number(n.emitter, n.real(name, 0), x.element()) : n.optional(position);
  };
  const Array low = bound("min", 1), high = bound("max", 2);
  const auto is = [&](Array limit, float value) {
    return limit && x.element() == Element::FLOAT32 && limit.is(value);
  };
  if (is(low, 0) && is(high, 6)) return apply(Code::RELU6, x);
  if (is(low, -1) && is(high, 1)) return apply(Code::RELU_N1_TO_1, x);
  const Array floored = is(low, 0) ? relu(x) : low ? maximum(x, reshape(low, {})) : x;
  return high ? minimum(floored, reshape(high, {})) : floored;
}

// clamp(αx + β, 0, 1) = relu6(6αx + 6β) / 6, which every runtime has and can fuse.
Array hard_sigmoid(const Source& n) {
  const float slope = 6 * n.real("alpha", 0.2F), offset = 6 * n.real("beta", 0.5F);
  return apply(Code::RELU6, reals(n.input()) * slope + offset) * (1.F / 6);
}

// Before opset 7, a vector of slopes goes along the channels.
Array prelu(const Source& n) {
  const Array x = reals(n.input()), slopes = n.input(1);
  const bool is_by_channel = n.opset < 7 && slopes.rank() == 1 && x.rank() > 2;
  return apply(Code::PRELU, x, is_by_channel ? along(slopes, 1, x.rank()) : slopes);
}

// Before opset 13, these work on all the axes from `axis` on, as one.
Converter normalizing(std::string_view name, Code code) {
  return {name, "axis", [code](const Source& n) {
            const Array x = n.input();
            const int axis = x.axis(n.integer("axis", n.opset < 13 ? 1 : -1));
            if (n.opset >= 13) return softmax(x, axis, code);
            return reshape(softmax(merge_axes(x, axis, x.rank()), axis, code), x.sizes());
          }};
}

Converter activation(std::string_view name, Code code) {
  return {name, "", [code](const Source& n) { return apply(code, n.input()); }};
}

const Converter kConvertersForActivations[]{
    {"Relu", "", [](const Source& n) { return relu(n.input()); }},
    activation("Sigmoid", Code::LOGISTIC),
    activation("Tanh", Code::TANH),
    activation("HardSwish", Code::HARD_SWISH),
    {"Clip", "max min", clip},
    {"HardSigmoid", "alpha beta", hard_sigmoid},
    {"PRelu", "", prelu},
    {"LeakyRelu", "alpha",
     [](const Source& n) {
       return apply({Code::LEAKY_RELU, {{"alpha", n.real("alpha", 0.01F)}}}, n.input());
     }},
    {"Gelu", "approximate=none|tanh",
     [](const Source& n) {
       return apply({Code::GELU, {{"approximate", n.text("approximate") == "tanh"}}}, n.input());
     }},
    {"Elu", "alpha", [](const Source& n) { return exponential_linear(n.input(), n.real("alpha", 1)); }},
    {"Celu", "alpha",
     [](const Source& n) {
       const float alpha = n.real("alpha", 1);
       require(alpha > 0, "'alpha' must be positive");
       return exponential_linear(n.input(), alpha, alpha);
     }},
    {"Selu", "alpha gamma",
     [](const Source& n) {
       return exponential_linear(n.input(), n.real("alpha", 1.67326324F)) * n.real("gamma", 1.05070102F);
     }},
    {"Softplus", "", [](const Source& n) { return softplus(n.input()); }},
    {"Softsign", "", [](const Source& n) { return n.input() / (apply(Code::ABS, reals(n.input())) + 1); }},
    {"Mish", "", [](const Source& n) { return n.input() * apply(Code::TANH, softplus(n.input())); }},
    {"Swish", "alpha",
     [](const Source& n) { return n.input() * apply(Code::LOGISTIC, n.input() * n.real("alpha", 1)); }},

    {"ThresholdedRelu", "alpha",
     [](const Source& n) { return where(n.input() > n.real("alpha", 1), n.input(), 0); }},
    {"Shrink", "bias lambd",
     [](const Source& n) {
       const Array x = reals(n.input());
       const float bias = n.real("bias", 0), limit = n.real("lambd", 0.5F);
       return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
     }},
    normalizing("Softmax", Code::SOFTMAX),
    normalizing("LogSoftmax", Code::LOG_SOFTMAX),
};

}  // namespace
}  // namespace circlet::onnx
