// The operators without a window. Their kernels are the plain definitions, which lowering is checked against.
#include <cmath>

#include "canonical/dialect.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "passes/operands.h"

namespace circlet::canonical {
namespace {

using Shapes = std::vector<Shape>;

const Shape& tensor_shape(const Call& call, int position = 0) {
  return shape_in_domain(call, position, Domain::kTensor);
}

int axis_of(const Call& call) { return call.operand(0).shape().axis(call.options().integer("axis")); }

// Operands of one domain and one shape.
Shapes alike(const Call& call) {
  Shape shape = Shape::unranked();
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    const Shape& next = shape_in_domain(call, i, call.operand(0).type.domain);
    require(shape.agrees_with(next), "the shapes {} and {} differ; use TensorBroadcast", to_string(shape),
            to_string(next));
    shape = shape.refined_by(next);
  }
  return {shape};
}

Operator unary(Kind kind, float (*function)(float)) {
  return {.code = kind, .operands = {"input"}, .shape = alike, .kernel = [=](const Call& call) -> Run {
            return [=, &input = call.operand(0), &result = call.result()] {
              std::ranges::transform(input.values<float>(), result.values<float>().begin(), function);
            };
          }};
}

Operator binary(Kind kind, float (*function)(float, float)) {
  return {.code = kind, .operands = {"x", "y"}, .shape = alike, .kernel = [=](const Call& call) {
            return combine_elements<float>(call, function);
          }};
}

const Operator kElementwise[]{
    unary(Kind::Forward, [](float x) { return x; }),
    unary(Kind::ReLU, [](float x) { return std::max(x, 0.F); }),
    unary(Kind::ReLU6, [](float x) { return std::clamp(x, 0.F, 6.F); }),
    unary(Kind::Tanh, tanhf),
    unary(Kind::EltwiseSqrt, sqrtf),
    binary(Kind::EltwiseAdd, [](float x, float y) { return x + y; }),
    binary(Kind::EltwiseSub, [](float x, float y) { return x - y; }),
    binary(Kind::EltwiseMul, [](float x, float y) { return x * y; }),
    binary(Kind::EltwiseDiv, [](float x, float y) { return x / y; }),
    binary(Kind::EltwiseMax, [](float x, float y) { return std::max(x, y); }),
};

// A Feature's shape ends in its depth.
int biased_axis(const Call& call) { return call.node->opcode == Kind::FeatureBiasAdd ? 3 : axis_of(call); }

Operator bias_addition(Kind kind) {
  return {.code = kind,
          .operands = {"input", "bias"},
          .shape = [](const Call& call) -> Shapes {
            const bool on_feature = call.node->opcode == Kind::FeatureBiasAdd;
            Shape shape = shape_in_domain(call, 0, on_feature ? Domain::kFeature : Domain::kTensor);
            int& size = shape[biased_axis(call)];
            size = common_size(size, shape_in_domain(call, 1, Domain::kBias)[0], "the length of the bias");
            return {shape};
          },
          .kernel = [](const Call& call) -> Run {
            const Shape& shape = call.result().shape();
            return [step = shape.count(biased_axis(call) + 1, shape.rank()), &input = call.operand(0),
                    &bias = call.operand(1), &result = call.result()] {
              const std::span<float> xs = input.values<float>(), bs = bias.values<float>();
              for (size_t i = 0; i < xs.size(); ++i)
                result.values<float>()[i] = xs[i] + bs[i / step % bs.size()];
            };
          }};
}

const Operator kBiasAdditions[]{bias_addition(Kind::FeatureBiasAdd), bias_addition(Kind::TensorBiasAdd)};

const Operator kMatMul{
    .code = Kind::MatMul,
    .operands = {"x", "y"},
    .shape = [](const Call& call) -> Shapes {
      const Shape &x = shape_in_domain(call, 0, Domain::kMatrix),
                  &y = shape_in_domain(call, 1, Domain::kMatrix);
      common_size(x[1], y[0], "the inner size");
      return {{x[0], y[1]}};
    },
    .multiply_adds =
        [](const Call& call) {
          return joined(call.operand(0).shape(), {call.operand(1).shape()[1]}).settled().count();
        },
    .kernel = [](const Call& call) -> Run {
      return [&x = call.operand(0), &y = call.operand(1), &result = call.result()] {
        const size_t depth = y.shape()[0], width = y.shape()[1];
        const std::span<float> xs = x.values<float>(), ys = y.values<float>(), zs = result.values<float>();
        for (size_t i = 0; i < zs.size(); ++i) {
          double sum = 0;
          for (size_t k = 0; k < depth; ++k)
            sum += double{xs[i / width * depth + k]} * ys[k * width + i % width];
          zs[i] = static_cast<float>(sum);
        }
      };
    },
};

const Operator kFixedReshape{
    .code = Kind::FixedReshape,
    .operands = {"input"},
    .shape = [](const Call& call) -> Shapes {
      const Shape &input = tensor_shape(call), shape = Shape::of(call.options().integers("shape"));
      require(shape.is_static() && (!input.is_static() || input.count() == shape.count()),
              "{} cannot be reshaped to {}", to_string(input), to_string(shape));
      return {shape};
    },
    .kernel = copy_elements,
};

const Operator kTensorConcat{
    .code = Kind::TensorConcat,
    .operands = {"x", "y"},
    .shape = [](const Call& call) -> Shapes {
      const Shape &x = tensor_shape(call, 0), &y = tensor_shape(call, 1);
      const int axis = axis_of(call);
      const Shape rest = without_axis(x, axis);
      require(rest.agrees_with(without_axis(y, axis)), "{} and {} cannot be joined along axis {}",
              to_string(x), to_string(y), axis);
      return {with_axis(rest.refined_by(without_axis(y, axis)), axis, size_sum(x[axis], y[axis]))};
    },
    .kernel = [](const Call& call) -> Run {
      const int axis = axis_of(call), first = call.operand(0).shape()[axis];
      const View result = call.result();
      return Moves()
          .copy(call.operand(0), result.sliced(axis, 0, first))
          .copy(call.operand(1), result.sliced(axis, first, result.shape[axis] - first));
    },
};

Axes permutation_in(const Call& call) {
  const int rank = tensor_shape(call).rank();
  const Axes permutation = option_list(call.options(), "perm", rank, 0);
  require(std::ranges::is_permutation(permutation, all_axes(rank)), "'perm' must have each axis once");
  return permutation;
}

const Operator kTensorTranspose{
    .code = Kind::TensorTranspose,
    .operands = {"input"},
    .shape = [](const Call& call) -> Shapes {
      return {permuted(call.operand(0).shape(), permutation_in(call))};
    },
    .kernel = [](const Call& call) -> Run {
      return Moves().copy(View(call.operand(0)).permuted(permutation_in(call)), call.result());
    },
};

// A size of −1 keeps the input's.
const Operator kTensorBroadcast{
    .code = Kind::TensorBroadcast,
    .operands = {"input"},
    .shape = [](const Call& call) -> Shapes {
      Shape shape = tensor_shape(call);
      const std::vector<int> sizes = option_list(call.options(), "shape", shape.rank(), -1);
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (sizes[axis] == -1 || sizes[axis] == shape[axis]) continue;
        require(shape[axis] == 1, "axis {} of {} does not have the size 1", axis, to_string(shape));
        shape[axis] = sizes[axis];
      }
      return {shape};
    },
    .kernel = [](const Call& call) -> Run { return Moves().copy(call.operand(0), call.result()); },
};

// The mean, with the rank kept.
const Operator kTensorReduce{
    .code = Kind::TensorReduce,
    .operands = {"input"},
    .shape = [](const Call& call) -> Shapes {
      Shape shape = tensor_shape(call);
      for (const int64_t axis : call.options().integers("axes")) shape[shape.axis(axis)] = 1;
      return {shape};
    },
    .kernel = [](const Call& call) -> Run {
      const View input = call.operand(0), means = View(call.result()).broadcast_to(input.shape);
      return [nest = kernels::LoopNest(input.shape, {input.strides, means.strides}), &input = call.operand(0),
              &result = call.result()] {
        std::vector<double> sums(result.count());
        nest.for_each([&](kernels::Offsets at) { sums[at[1]] += input.values<float>()[at[0]]; });
        const int64_t terms = input.count() / result.count();
        std::ranges::transform(sums, result.values<float>().begin(), [&](double sum) { return sum / terms; });
      };
    },
};

const Operator kTensorSoftmax{
    .code = Kind::TensorSoftmax,
    .operands = {"input"},
    .shape = [](const Call& call) -> Shapes {
      axis_of(call);
      return {tensor_shape(call)};
    },
    .kernel = [](const Call& call) -> Run {
      const Shape& shape = call.result().shape();
      return [length = shape[axis_of(call)], step = shape.count(axis_of(call) + 1, shape.rank()),
              &input = call.operand(0), &result = call.result()] {
        for (int64_t line = 0; line < result.count() / length; ++line) {
          const int64_t first = line / step * length * step + line % step;
          const float* xs = &input.values<float>()[first];
          float* ys = &result.values<float>()[first];
          double peak = -INFINITY, sum = 0;
          for (int i = 0; i < length; ++i) peak = std::max<double>(peak, xs[i * step]);
          for (int i = 0; i < length; ++i) sum += std::exp(xs[i * step] - peak);
          for (int i = 0; i < length; ++i)
            ys[i * step] = static_cast<float>(std::exp(xs[i * step] - peak) / sum);
        }
      };
    },
};

const Operator kTensorConstantPad{
    .code = Kind::TensorConstantPad,
    .operands = {"input", "value"},
    .shape = [](const Call& call) -> Shapes {
      require(tensor_shape(call, 1).count() == 1, "the value must be one number");
      Shape shape = tensor_shape(call);
      for (const char* side : {"front", "back"})
        std::ranges::transform(shape, option_list(call.options(), side, shape.rank(), 0), shape.begin(),
                               size_sum);
      return {shape};
    },
    .kernel = [](const Call& call) -> Run {
      const Shape& input = call.operand(0).shape();
      const std::vector<int> front = option_list(call.options(), "front", input.rank(), 0);
      View inside = call.result();
      for (int axis = 0; axis < input.rank(); ++axis) inside = inside.sliced(axis, front[axis], input[axis]);
      return Moves().copy({call.operand(1), {}}, call.result()).copy(call.operand(0), inside);
    },
};

}  // namespace
}  // namespace circlet::canonical
