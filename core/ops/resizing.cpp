// Operators that give NHWC images another height and width.
#include <cmath>

#include "kernels/bilinear.h"
#include "ops/sizes.h"
#include "ops/view.h"

namespace circlet {
namespace {

std::vector<Shape> resized_shape(const Call& call) {
  const Shape input = expect_rank(call, "input", 4);
  const Shape size = known_integers(call, "size", 2) ? shape_in(call.operand("size")) : dynamic_shape(2);
  require(input[1] != 0 && input[2] != 0, "an empty image cannot be resized");
  return {{input[0], size[0], size[1], input[3]}};
}

// Where the outputs along an axis lie in the input, in float as TensorFlow Lite computes it.
struct Sampling {
  Sampling(const Call& call, int axis)
      : inputs(call.operand(0).shape()[axis]),
        outputs(call.result().shape()[axis]),
        aligns_corners(call.options().flag("align_corners")),
        centre(call.options().flag("half_pixel_centers") ? 0.5F : 0) {
    const int ends = aligns_corners && outputs > 1 ? 1 : 0;
    scale = static_cast<float>(inputs - ends) / static_cast<float>(outputs - ends);
  }

  int inputs;
  int outputs;
  bool aligns_corners;
  float centre;
  float scale;

  float position(int output) const { return (static_cast<float>(output) + centre) * scale; }
  int clamped(double index) const { return static_cast<int>(std::clamp<double>(index, 0, inputs - 1)); }

  std::vector<int64_t> nearest() const {
    std::vector<int64_t> indices(outputs);
    for (int i = 0; i < outputs; ++i)
      indices[i] = clamped(aligns_corners ? std::round(position(i)) : position(i));
    return indices;
  }

  std::vector<kernels::Interpolation> linear() const {
    std::vector<kernels::Interpolation> table(outputs);
    for (int i = 0; i < outputs; ++i) {
      const float at = position(i) - centre;
      table[i] = {clamped(std::floor(at)), clamped(std::ceil(at)), at - std::floor(at)};
    }
    return table;
  }
};

Run resize_bilinear(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  std::vector<float> scratch(2 * call.result().shape().count(2, 4));
  return [scratch, shape, rows = Sampling(call, 1).linear(), columns = Sampling(call, 2).linear(),
          &input = call.operand(0), &result = call.result()] mutable {
    for (int image = 0; image < shape[0]; ++image) {
      kernels::resize_bilinear(input.values<float>().data() + image * shape.count(1, 4), shape[2], shape[3],
                               rows, columns, scratch.data(),
                               result.values<float>().data() + image * result.shape().count(1, 4));
    }
  };
}

const Operator kResizeBilinear{
    .code = Code::RESIZE_BILINEAR,
    .operands = {"input", operand::parameter("size")},
    .shape = resized_shape,
    .quantization = Role::kSameRange,
    .kernel = resize_bilinear,
};

Run resize_nearest(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  const size_t pixel_bytes = shape[3] * common_element_bytes(call.operand(0), call.result());
  return [shape, pixel_bytes, rows = Sampling(call, 1).nearest(), columns = Sampling(call, 2).nearest(),
          &input = call.operand(0), &result = call.result()] {
    uint8_t* target = result.data;
    for (int64_t image = 0; image < shape[0]; ++image) {
      for (const int64_t row : rows) {
        kernels::gather_rows(input.data + (image * shape[1] + row) * shape[2] * pixel_bytes, columns,
                             pixel_bytes, target);
        target += columns.size() * pixel_bytes;
      }
    }
  };
}

const Operator kResizeNearestNeighbor{
    .code = Code::RESIZE_NEAREST_NEIGHBOR,
    .operands = {"input", operand::parameter("size")},
    .shape = resized_shape,
    .quantization = Role::kMovesValues,
    .kernel = resize_nearest,
};

}  // namespace
}  // namespace circlet
