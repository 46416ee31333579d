// The patterns that random graphs are strung together from. One that does not fit its tensor fails.
#include "passes/graph_maker.h"
#include "passes/operands.h"

namespace circlet {
namespace {

using enum schema::BuiltinOperator;

Operation windowed(GraphMaker& g, Code code) {
  return {code,
          {{"padding", g.random.chance(0.5F) ? Padding::SAME : Padding::VALID},
           {"stride_h", g.random.integer(1, 2)},
           {"stride_w", g.random.integer(1, 2)}}};
}

Value* convolution(GraphMaker& g, Value* x) {
  const int inputs = x->shape()[3];
  require(inputs > 0, "the number of channels is not known");
  const int height = g.random.integer(1, 3);
  const int width = g.random.chance(0.7F) ? height : g.random.integer(1, 3);
  const bool is_depthwise = g.random.chance(0.3F);
  const int outputs = is_depthwise ? inputs * g.random.integer(1, 2) : g.size();
  Operation operation = windowed(g, is_depthwise ? DEPTHWISE_CONV_2D : CONV_2D);
  if (is_depthwise) operation.options.set("depth_multiplier", outputs / inputs);
  if (g.is_odd()) operation.options.set("dilation_h_factor", 2);
  const Shape filter = is_depthwise ? Shape{1, height, width, outputs}
                                    : Shape{outputs, height, width, inputs == 4 && g.is_odd() ? 2 : inputs};
  return g.add(operation, {x, g.weights(filter), g.bias(outputs)});
}

Value* transposed_convolution(GraphMaker& g, Value* x) {
  const Shape& shape = x->shape();
  const Operation operation = windowed(g, TRANSPOSE_CONV);
  const Shape filter{g.size(), g.size(), g.size(), shape[3]};
  const auto size = [&](int axis, const char* name) {
    const int stride = operation.options.integer(name);
    return operation.options.choice<Padding>("padding") == Padding::SAME
               ? shape[axis] * stride
               : (shape[axis] - 1) * stride + filter[axis];
  };
  return g.add(operation, {g.integers({shape[0], size(1, "stride_h"), size(2, "stride_w"), filter[0]}),
                           g.weights(filter), x, g.bias(filter[0])});
}

Value* dense(GraphMaker& g, Value* x, int outputs, Value* weights = nullptr) {
  const Shape& shape = x->shape();
  const int depth = g.random.chance(0.2F)
                        ? static_cast<int>(shape.count(std::max(0, shape.rank() - 2), shape.rank()))
                        : shape[-1];
  Operation operation{FULLY_CONNECTED, {{"keep_num_dims", g.random.chance(0.5F)}}};
  if (outputs == 16 && !g.is_quantized && g.random.chance(0.3F))
    operation.options.set("weights_format", schema::FullyConnectedOptionsWeightsFormat::SHUFFLED16x1FLOAT32);
  if (!weights) weights = g.weights({outputs, depth});
  return g.add(operation, {x, weights, g.bias(weights->shape()[0])});
}

Value* layer(GraphMaker& g, Value* x) {
  if (x->shape().rank() != 4 || g.random.chance(0.25F))
    return dense(g, x, g.random.chance(0.15F) ? 16 : g.size());
  return g.random.chance(0.25F) ? transposed_convolution(g, x) : convolution(g, x);
}

Value* pool(GraphMaker& g, Value* x) {
  Operation operation = windowed(g, g.is_odd() ? AVERAGE_POOL_2D : MAX_POOL_2D);
  operation.options.set("filter_height", g.random.integer(1, 3)).set("filter_width", g.random.integer(2, 3));
  return g.add(operation, {x});
}

Value* unary(GraphMaker& g, Value* x) {
  return g.add(g.random.pick(std::array{RELU, RELU, RELU6, RELU_N1_TO_1, ABS, NEG, LOGISTIC, TANH, HARD_SWISH,
                                        SOFTMAX}),
               {x});
}

Value* with_constant(GraphMaker& g, Value* x) {
  const Code code = g.random.pick(std::array{ADD, ADD, MUL, MUL, SUB, DIV, MAXIMUM});
  if (g.random.chance(0.1F)) return g.binary(code, x, g.number(code == ADD ? 0 : 1));
  return g.binary(code, x, code == DIV ? g.channel_values(x, 0.5F, 2) : g.channel_values(x));
}

Value* batch_norm(GraphMaker& g, Value* x) {
  Value* scaled =
      g.binary(MUL, x, g.random.chance(0.7F) ? g.channel_values(x, 0.25F, 2) : g.channel_values(x));
  const Activation activation = g.random.chance(0.6F) ? Activation::RELU : Activation::NONE;
  return g.add({ADD, {{"fused_activation_function", activation}}}, {scaled, g.channel_values(scaled)});
}

int any_axis(GraphMaker& g, const Value* x) {
  return x->shape().axis(g.random.integer(0, std::max(0, x->shape().rank() - 1)));
}

Value* transpose(GraphMaker& g, Value* x) { return g.transpose(x, g.permutation(x->shape().rank())); }

Value* reshape(GraphMaker& g, Value* x) {
  Shape shape = x->shape();
  const int axis = any_axis(g, x);
  const int way = g.random.integer(0, 4);
  if (way == 0) shape.insert(shape.begin() + axis, 1);
  if (way == 1) std::swap(shape[axis], shape[-1]);
  if (way == 2 && shape[axis] == 4) shape.insert(shape.begin() + axis, shape[axis] = 2);
  if (way == 3 && axis > 0) {
    shape[axis - 1] = static_cast<int>(shape.count(axis - 1, axis + 1));
    shape.erase(shape.begin() + axis);
  }
  return g.reshape(x, shape);
}

Value* reshape_in_disguise(GraphMaker& g, Value* x) {
  const int rank = x->shape().rank();
  const int axis = g.axis(g.random.integer(0, rank), rank + 1);
  Value* longer = g.random.chance(0.5F) ? g.add(EXPAND_DIMS, {x, g.integer(axis)})
                                        : g.add({PACK, {{"values_count", 1}, {"axis", axis}}}, {x});
  return g.random.chance(0.5F)
             ? longer
             : g.add({SQUEEZE, {{"squeeze_dims", g.is_odd() ? Axes{} : Axes{axis}}}}, {longer});
}

Value* slice(GraphMaker& g, Value* x) {
  std::vector<int> begins;
  std::vector<int> sizes;
  for (const int size : x->shape()) {
    begins.push_back(size > 1 && g.random.chance(0.2F) ? 1 : 0);
    sizes.push_back(
        g.random.chance(0.3F) ? -1 : std::max(1, size - begins.back() - (g.random.chance(0.2F) ? 1 : 0)));
  }
  return g.add(SLICE, {x, g.integers(begins), g.integers(sizes)});
}

Value* strided_slice(GraphMaker& g, Value* x) {
  const int entries = g.random.chance(0.3F) ? any_axis(g, x) + 1 : x->shape().rank();
  const auto mask = [&](float chance) {
    return g.random.chance(chance) ? g.random.integer(0, (1 << entries) - 1) : 0;
  };
  std::vector<int> begins, ends, strides;
  for (int axis = 0; axis < entries; ++axis) {
    begins.push_back(g.is_odd() ? g.random.integer(-4, 1) : 0);
    ends.push_back(g.is_odd()                     ? -1
                   : x->shape()[axis] == kDynamic ? g.random.pick(std::array{2, INT32_MAX})
                                                  : x->shape()[axis]);
    strides.push_back(g.is_odd() ? g.random.pick(std::array{-1, 2}) : 1);
  }
  return g.add({STRIDED_SLICE,
                {{"begin_mask", mask(0.5F)},
                 {"end_mask", mask(0.5F)},
                 {"shrink_axis_mask", mask(0.3F)},
                 {"new_axis_mask", mask(0.1F)},
                 {"ellipsis_mask", mask(0.1F) & 1},
                 {"offset", g.is_odd()}}},
               {x, g.integers(begins), g.integers(ends), g.integers(strides)});
}

Value* pad(GraphMaker& g, Value* x) {
  const int rank = x->shape().rank();
  std::vector<int> amounts;
  for (int i = 0; i < 2 * rank; ++i)
    amounts.push_back((i >= 2 && i < 6) || g.is_odd() ? g.random.pick(std::array{0, 1, 1, 1, 1, 2}) : 0);
  Value* paddings = g.table({rank, 2}, amounts);
  if (g.random.chance(0.5F)) return g.add(g.is_odd() ? MIRROR_PAD : PAD, {x, paddings});
  return g.add(PADV2, {x, paddings, g.number(g.random.pick(std::array{0.0F, -5.0F, -5.0F, 1.0F}))});
}

Value* split_and_join(GraphMaker& g, Value* x) {
  const int axis = any_axis(g, x);
  const int written = g.axis(axis, x->shape().rank());
  const Node& split =
      g.random.chance(0.5F)
          ? g.add_node({SPLIT, {{"num_splits", g.random.integer(1, 2)}}}, {g.integer(written), x})
          : g.add_node({SPLIT_V, {{"num_splits", 2}}},
                       {x, g.integers({g.random.integer(1, 2), -1}), g.integer(written)});
  return g.add({CONCATENATION, {{"axis", g.random.chance(0.7F) ? written : any_axis(g, x)}}},
               {unary(g, split.results().back()), &split.result()});
}

Value* reduce(GraphMaker& g, Value* x, bool keeps_axes) {
  Axes axes{any_axis(g, x)};
  if (g.random.chance(0.4F)) axes.push_back(any_axis(g, x));
  return g.mean(x, axes, keeps_axes, g.random.pick(std::array{MEAN, MEAN, MEAN, SUM, REDUCE_MAX}));
}

Value* positive(GraphMaker& g, Value* x) { return g.add(LOGISTIC, {g.add(TANH, {x})}); }

Value* instance_norm(GraphMaker& g, Value* image) {
  const int rank = image->shape().rank();
  Shape longer = image->shape();
  longer.push_back(1);
  const bool is_grouped = rank == 4 && g.random.chance(0.2F);
  Value* x = is_grouped ? g.reshape(image, longer) : image;
  const Axes axes = rank == 3 ? Axes{2} : is_grouped ? Axes{1, 2, 4} : Axes{1, 2};
  const auto values = [&] { return g.channel_values(x, -2, 2, rank == 3 ? 1 : 3); };
  Value* mean = g.mean(g.again(x), axes);
  Value* other_mean = g.random.chance(0.3F) ? g.mean(x, axes) : mean;
  Value* squares = g.random.chance(0.5F) ? g.binary(SQUARED_DIFFERENCE, g.again(x), other_mean)
                                         : g.add(SQUARE, {g.binary(SUB, x, other_mean)});
  Value* variance = g.mean(squares, axes);
  Value* shifted = g.binary(ADD, variance, g.number(0.01F));
  if (!is_grouped && g.random.chance(0.5F)) {
    const int form = g.random.integer(0, 2);
    Value* deviation = form == 0   ? g.binary(POW, shifted, g.number(0.5F))
                       : form == 1 ? g.add(SQRT, {shifted})
                                   : g.binary(ADD, g.add(SQRT, {variance}), g.number(0.01F));
    return batch_norm(g, g.binary(DIV, g.binary(SUB, x, mean), deviation));
  }
  Value* scale = g.add(RSQRT, {shifted});
  if (g.random.chance(0.7F)) scale = g.binary(MUL, scale, values());
  Value* shift = g.random.chance(0.5F) ? g.binary(SUB, values(), g.binary(MUL, mean, scale))
                                       : g.binary(ADD, g.binary(MUL, g.add(NEG, {mean}), scale), values());
  Value* result = g.binary(ADD, g.binary(MUL, g.again(x), scale), shift);
  return is_grouped ? g.reshape(result, image->shape()) : result;
}

Value* rms_norm(GraphMaker& g, Value* x) {
  Value* power = g.mean(g.binary(MUL, x, x), {x->shape().axis(-1)});
  return with_constant(g, g.binary(MUL, g.again(x), g.add(RSQRT, {g.binary(ADD, power, g.number(0.01F))})));
}

Value* gelu(GraphMaker& g, Value* x) {
  Value* gate = g.binary(
      ADD, g.add(Opcode::custom("Erf"), {g.binary(MUL, g.again(x), g.number(0.70710678F))}), g.number(1));
  return g.random.chance(0.5F) ? g.binary(MUL, g.binary(MUL, x, gate), g.number(0.5F))
                               : g.binary(MUL, g.binary(MUL, x, g.number(0.5F)), gate);
}

Value* prelu(GraphMaker& g, Value* x) {
  Value* negative = g.binary(MUL, g.binary(SUB, g.again(x), g.add(ABS, {x})), g.channel_values(x));
  return g.binary(ADD, g.add(RELU, {g.again(x)}), g.binary(MUL, negative, g.number(0.5F)));
}

Value* rope(GraphMaker& g, Value* x) {
  const Shape& shape = x->shape();
  const int half = shape[3] / 2;
  const auto part = [&](int first) {
    if (g.is_odd()) first = g.random.integer(0, half);
    return g.add(STRIDED_SLICE, {g.again(x), g.integers({0, 0, 0, first}),
                                 g.integers({9, 9, 9, first + half}), g.integers({1, 1, 1, 1})});
  };
  const Shape table{1, 1, g.is_odd() ? shape[2] : 1, shape[3]};
  Value* turned = g.add({CONCATENATION, {{"axis", g.axis(3, 4)}}}, {g.add(NEG, {part(half)}), part(0)});
  return g.binary(ADD, g.binary(MUL, x, g.weights(table)), g.binary(MUL, turned, g.weights(table)));
}

Value* between_transposes(GraphMaker& g, Value* x) {
  const Axes order = g.permutation(x->shape().rank());
  Value* y = g.transpose(x, order);
  if (g.random.chance(0.4F))
    y = g.binary(g.random.pick(std::array{ADD, MUL, SUB}), y, g.transpose(g.like(x), order));
  for (int left = g.random.integer(0, 3); left > 0; --left)
    y = g.random.pick(std::array{unary, with_constant, with_constant, pad, slice, split_and_join, reshape})(
        g, y);
  return y->shape().rank() == x->shape().rank() && !g.is_odd() ? g.transpose(y, inverse(order))
                                                               : transpose(g, y);
}

Value* between_reshapes(GraphMaker& g, Value* x) {
  Value* y = reshape(g, x);
  Value* other = g.random.chance(0.5F) ? g.reshape(g.like(x), y->shape()) : g.channel_values(y);
  return g.reshape(g.binary(g.random.pick(std::array{ADD, MUL}), unary(g, y), other), x->shape());
}

Value* computed_dense(GraphMaker& g, Value* x) {
  if (g.random.chance(0.5F)) x = transpose(g, x);
  const int depth = x->shape()[-1];
  require(depth > 0, "the depth is dynamic");
  return dense(g, x, 0,
               g.random.chance(0.5F)
                   ? g.input({g.size(), depth})
                   : transpose(g, g.input({depth, g.random.chance(0.5F) ? depth : g.size()})));
}

// Flattens, and then takes back the shape that it reads from the tensor.
Value* computed_reshape(GraphMaker& g, Value* x) {
  require(!g.is_quantized, "a shape has no scale");
  return g.add(RESHAPE, {unary(g, g.reshape(x, {kDynamic})), g.parameter(SHAPE, {g.again(x)})});
}

Value* custom_add(GraphMaker& g, Value* x) {
  const Shape& shape = x->shape();
  Value* wide = g.add(Opcode::custom("BroadcastTo"), {g.channel_values(x), g.integers(shape)});
  return g.add(Opcode::custom("AddV2"), {g.random.chance(0.7F) ? x : g.channel_values(x), wide});
}

Value* lookup(GraphMaker& g, Value* x) {
  Value* table = g.weights({3, x->shape()[-1]});
  Value* index = g.random.chance(0.5F) ? g.integers({2}) : g.input({1}, Element::INT32);
  return g.binary(ADD, x, g.add(GATHER, {table, index}));
}

using Motif = Value* (*)(GraphMaker&, Value*);

const Motif kMotifs[]{
    layer,
    unary,
    with_constant,
    transpose,
    reshape,
    reshape_in_disguise,
    slice,
    strided_slice,
    split_and_join,
    instance_norm,
    instance_norm,
    rms_norm,
    gelu,
    prelu,
    rope,
    between_transposes,
    between_transposes,
    between_reshapes,
    computed_dense,
    computed_reshape,
    custom_add,
    lookup,
    [](GraphMaker& g, Value* x) { return with_constant(g, layer(g, x)); },
    [](GraphMaker& g, Value* x) { return unary(g, batch_norm(g, layer(g, x))); },
    [](GraphMaker& g, Value* x) { return dense(g, with_constant(g, x), g.size()); },
    [](GraphMaker& g, Value* x) { return with_constant(g, reshape(g, x)); },
    [](GraphMaker& g, Value* x) { return reshape(g, reshape(g, x)); },
    [](GraphMaker& g, Value* x) { return transpose(g, reshape(g, transpose(g, x))); },
    [](GraphMaker& g, Value* x) { return slice(g, transposed_convolution(g, x)); },
    [](GraphMaker& g, Value* x) { return convolution(g, pad(g, x)); },
    [](GraphMaker& g, Value* x) { return g.binary(ADD, x, g.like(x)); },
    [](GraphMaker& g, Value* x) { return g.binary(SUB, unary(g, x), unary(g, x)); },
    [](GraphMaker& g, Value* x) { return g.binary(MUL, x, unary(g, with_constant(g, g.channel_values(x)))); },
    [](GraphMaker& g, Value* x) { return g.binary(ADD, dense(g, x, 2), dense(g, g.again(x), 2)); },
    [](GraphMaker& g, Value* x) {
      return reduce(g, (g.random.chance(0.6F) ? transpose : reshape)(g, x), g.random.chance(0.5F));
    },
    [](GraphMaker& g, Value* x) {
      const bool keeps_axes = g.random.chance(0.5F);
      return reduce(g, reduce(g, x, keeps_axes), keeps_axes);
    },
    [](GraphMaker& g, Value* x) {
      Value* capped = g.binary(MINIMUM, x, g.number(6));
      return g.random.chance(0.5F) ? g.add(RELU, {capped}) : g.binary(MAXIMUM, capped, g.number(0));
    },
    [](GraphMaker& g, Value* x) {
      Value* padded = pad(
          g, g.random.chance(0.2F) ? transpose(g, g.add(RELU, {x})) : g.add(g.is_odd() ? NEG : RELU, {x}));
      return pool(g, g.random.chance(0.2F) ? transpose(g, padded) : padded);
    },
    [](GraphMaker& g, Value* x) {
      Value* scaled = g.binary(MUL, positive(g, x), g.number(3));
      return g.random.chance(0.5F) ? g.binary(DIV, g.number(2), scaled) : g.binary(DIV, scaled, g.number(2));
    },
    [](GraphMaker& g, Value* x) {
      return g.binary(DIV, g.random.chance(0.5F) ? g.number(1) : x, g.add(SQRT, {positive(g, x)}));
    },
    [](GraphMaker& g, Value* x) {
      Value* y = convolution(g, x);
      for (int left = g.random.integer(0, 2); left > 0; --left)
        y = g.random.chance(0.5F) ? g.binary(ADD, y, g.like(y)) : (g.is_odd() ? pad : pool)(g, y);
      y = batch_norm(g, y);
      return layer(g, g.random.chance(0.3F) ? g.mean(y, {1, 2}) : y);
    },
};

}  // namespace

Module random_graph(uint64_t seed) {
  GraphMaker maker(seed);
  for (int left = maker.random.integer(1, 4), attempts = 12; left > 0 && attempts > 0; --attempts) {
    try {
      maker.random.pick(kMotifs)(maker, maker.earlier());
      --left;
    } catch (const Error&) {
      continue;  // What it had built stays, as half a pattern.
    }
  }
  return maker.finish();
}

}  // namespace circlet
