// TensorFlow's operators that old converters left in models as custom ones.
#include "ops/custom_options.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "ops/window.h"

namespace circlet {
namespace {

// A custom operator that is the built-in one that kTranslate gives.
template <Operation (*kTranslate)(const CustomOptions&)>
Operator same_as(const char* name, std::vector<Operand> operands) {
  return {
      .code = Opcode::custom(name),
      .operands = std::move(operands),
      .shape =
          [](const Call& call) {
            const Node builtin(kTranslate(CustomOptions(*call.node)));
            return definition_of(builtin).shape({&builtin, call.operands});
          },
      .kernel = [](const Call& call) -> Run {
        const auto builtin = std::make_shared<Node>(kTranslate(CustomOptions(*call.node)));
        return [builtin, run = definition_of(*builtin).kernel({builtin.get(), call.operands, call.results})] {
          run();
        };
      },
  };
}

template <Code kCode>
Operation plainly(const CustomOptions& /*options*/) {
  return kCode;
}

Operation product(bool adjoint_x, bool adjoint_y) {
  return {Code::BATCH_MATMUL, {{"adjoint_lhs", adjoint_x}, {"adjoint_rhs", adjoint_y}}};
}
Operation matmul(const CustomOptions& options) {
  return product(options.flag("transpose_a"), options.flag("transpose_b"));
}
Operation batch_matmul(const CustomOptions& options) {
  return product(options.flag("adj_x"), options.flag("adj_y"));
}
Operation all(const CustomOptions& options) {
  return {Code::REDUCE_ALL, {{"keep_dims", options.flag("keep_dims")}}};
}
Operation split_v(const CustomOptions& options) {
  return {Code::SPLIT_V, {{"num_splits", options.integer("num_split")}}};
}

const Operator kAliases[] = {
    same_as<plainly<Code::ADD>>("AddV2", {"x", "y"}),
    same_as<plainly<Code::BROADCAST_TO>>("BroadcastTo", {"input", operand::parameter("shape")}),
    same_as<matmul>("MatMul", {"x", "y"}),
    same_as<batch_matmul>("BatchMatMulV2", {"x", "y"}),
    same_as<all>("All", {"input", operand::parameter("axes")}),
    same_as<split_v>("SplitV", {"input", operand::parameter("sizes"), operand::parameter("axis")}),
};

// Keeps `below` diagonals under the main one and `above` over it; all of them for a negative number.
Run band_part(const Call& call) {
  const Shape& shape = call.result().shape();
  const int rows = shape[-2], columns = shape[-1];
  const auto reach = [&](const char* name, int all) {
    const int64_t diagonals = call.operand(name).integer();
    return diagonals < 0 ? all : std::min<int64_t>(diagonals, all);
  };
  const int64_t below = reach("below", rows), above = reach("above", columns);
  Moves moves;
  moves.copy(moves.zeros(call.result().type), call.result());
  for (int row = 0; row < std::min<int64_t>(rows, columns + below); ++row) {
    const int64_t first = std::max<int64_t>(0, row - below),
                  last = std::min<int64_t>(columns, row + above + 1);
    const auto band = [&](const View& view) {
      return view.sliced(-2, row, 1).sliced(-1, first, static_cast<int>(last - first));
    };
    moves.copy(band(call.operand(0)), band(call.result()));
  }
  return moves;
}

const Operator kMatrixBandPart{
    .code = Opcode::custom("MatrixBandPart"),
    .operands = {"input", operand::parameter("below"), operand::parameter("above")},
    .shape = same_shape,
    .kernel = band_part,
};

kernels::Window argmax_window(const Call& call) {
  const CustomOptions options(*call.node);
  const Shape input = expect_rank(call, "input", 4);
  const std::vector<int> sizes = options.integers("ksize"), strides = options.integers("strides");
  const auto is_spatial = [](const std::vector<int>& list) {
    return list.size() == 4 && list[0] == 1 && list[1] > 0 && list[2] > 0 && list[3] == 1;
  };
  require(is_spatial(sizes) && is_spatial(strides),
          "its window and strides must each be [1, height, width, 1]");
  const Padding padding = options.text("padding") == "SAME" ? Padding::SAME : Padding::VALID;
  return {input[0], slide(padding, input[1], sizes[1], strides[1]),
          slide(padding, input[2], sizes[2], strides[2])};
}

// The pixel, as y · width + x, that first holds the largest value of a channel within a window.
int64_t best_pixel(const kernels::Window& window, int out_y, int out_x, const float* channel, int channels) {
  const auto inside = [](const kernels::WindowAxis& axis, int out) {
    return std::views::iota(std::max<int64_t>(0, axis.position(out, 0)),
                            std::min<int64_t>(axis.input, axis.position(out, axis.kernel)));
  };
  int64_t best = -1;
  for (const int64_t y : inside(window.y, out_y)) {
    for (const int64_t x : inside(window.x, out_x)) {
      const int64_t pixel = y * window.x.input + x;
      if (best < 0 || channel[pixel * channels] > channel[best * channels]) best = pixel;
    }
  }
  return best;
}

Run max_pool_with_argmax(const Call& call) {
  return
      [window = argmax_window(call), counts_batch = CustomOptions(*call.node).flag("include_batch_in_index"),
       &input = call.operand(0), &maxima = call.result(0), &positions = call.result(1)] {
        const int channels = input.shape()[3];
        const int64_t image_size = input.shape().count(1, 4);
        for (int64_t i = 0; i < std::ssize(maxima.values<float>()); ++i) {
          const int pixel = static_cast<int>(i / channels), row = pixel / window.x.output;
          const int64_t image = row / window.y.output * image_size, channel = i % channels;
          const float* const values = &input.values<float>()[image + channel];
          const int64_t best =
              best_pixel(window, row % window.y.output, pixel % window.x.output, values, channels) * channels;
          maxima.values<float>()[i] = values[best];
          positions.values<int64_t>()[i] = (counts_batch ? image : 0) + best + channel;
        }
      };
}

const Operator kMaxPoolWithArgmax{
    .code = Opcode::custom("MaxPoolWithArgmax"),
    .operands = {"input"},
    .shape =
        [](const Call& call) {
          const kernels::Window window = argmax_window(call);
          return std::vector(
              2, Shape{window.batches, window.y.output, window.x.output, call.operand(0).shape()[3]});
        },
    .element = [](const Call& call,
                  int result) { return result == 0 ? call.operand(0).element() : Element::INT64; },
    .kernel = widening(max_pool_with_argmax),
};

}  // namespace
}  // namespace circlet
