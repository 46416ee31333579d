#include "ir/operator.h"
#include "kernels/pool.h"
#include "ops/activation.h"
#include "ops/codes.h"
#include "ops/sizes.h"
#include "ops/window.h"

namespace circlet {
namespace {

using kernels::Clamp;
using kernels::Pool;

kernels::Window pool_window(const Call& call) {
  const int height = call.options().integer("filter_height"), width = call.options().integer("filter_width");
  require(height > 0 && width > 0, "its window is {}×{}", height, width);
  return window_of(call.options(), expect_rank(call, "input", 4), height, width);
}

std::vector<Shape> pool_shape(const Call& call) {
  const kernels::Window window = pool_window(call);
  return {{window.batches, window.y.output, window.x.output, call.operand(0).shape()[3]}};
}

Run float_pool(const Call& call, Pool kind) {
  const Slot &input = call.operand(0), &output = call.result();
  return with_activation(call, [&](Clamp limits) -> Run {
    return [&input, &output, kind, limits, window = pool_window(call)] {
      kernels::pool(kind, window, input.shape()[3], input.values<float>().data(), limits,
                    output.values<float>().data());
    };
  });
}

// Runtimes average the codes themselves, so a mean that lies halfway rounds away from code 0.
Run pool_of_codes(const Call& call, Pool kind) {
  const Slot &input = call.operand(0), &output = call.result();
  const auto encoding = encoding_of(input.type);
  const auto limits = clamp_of(call.node->activation());
  if (kind == Pool::kL2 || !encoding || !limits || !input.type.same_encoding(output.type)) return {};
  const Clamp codes{1.F * encoding->code(limits->min), 1.F * encoding->code(limits->max)};
  return [&input, &output, kind, codes, window = pool_window(call), as_is = kernels::Encoding{encoding->type},
          x = std::vector<float>(input.count()), y = std::vector<float>(output.count())] mutable {
    kernels::dequantize(input.data, x.size(), as_is, x.data());
    kernels::pool(kind, window, input.shape()[3], x.data(), codes, y.data());
    kernels::quantize(y.data(), y.size(), as_is, output.data);
  };
}

Operator pooling(Code code, Pool kind, Role role) {
  return {.code = code,
          .operands = {"input"},
          .shape = pool_shape,
          .quantization = role,
          .fuses_activation = true,
          .kernel = [=](const Call& call) { return float_pool(call, kind); },
          .integer_kernel = [=](const Call& call) { return pool_of_codes(call, kind); }};
}

const Operator kPools[] = {
    pooling(Code::AVERAGE_POOL_2D, Pool::kAverage, Role::kSameRange),
    pooling(Code::MAX_POOL_2D, Pool::kMax, Role::kSameRange),
    pooling(Code::L2_POOL_2D, Pool::kL2, Role::kOwnRange),
};

}  // namespace
}  // namespace circlet
