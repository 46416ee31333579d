// Convolutions and pools. Their kernels are the plain definitions, which lowering is checked against.
#include <cmath>
#include <numeric>

#include "canonical/dialect.h"
#include "canonical/slide.h"
#include "ops/sizes.h"

namespace circlet::canonical {
namespace {

struct Convolution {
  explicit Convolution(const Call& call)
      : is_depthwise(call.node->opcode == Kind::DepthwiseConv2D),
        is_transposed(call.node->opcode == Kind::TransposedConv2D),
        input(shape_in_domain(call, 0, Domain::kFeature)),
        filter(shape_in_domain(call, 1, is_depthwise ? Domain::kDepthwiseFilter : Domain::kFilter)) {
    require(filter.count() > 0, "the filter has the shape {}, but needs fixed sizes of at least 1",
            to_string(filter));
    if (is_depthwise) {
      groups = filter[2];
      filter = {size_product(groups, filter[3]), filter[0], filter[1], 1};
    } else {
      groups = call.options().integer("groups");
    }
    require(groups > 0 && filter[0] % groups == 0, "{} filters cannot form {} groups", filter[0], groups);
    common_size(input[3], size_product(filter[3], groups), "the number of input channels");
    slides = slides_of(*call.node, input, filter[1], filter[2]);
    const auto size = is_transposed ? &Slide::transposed_output : &Slide::output;
    result = {input[0], (slides[0].*size)(), (slides[1].*size)(), filter[0]};
  }

  bool is_depthwise;
  bool is_transposed;
  Shape input;
  Shape filter;  // [outputs, height, width, inputs of a group], whatever its domain.
  int groups;
  Slides slides;
  Shape result;
};

int64_t position(const Slide& slide, int64_t place, int64_t tap) {
  return place * slide.stride + tap * slide.dilation - slide.before;
}

// Calls visit(place, tap, cell) for each cell under each window. A place is a pixel of `places`, where the
// window stands, and a cell one of `cells`.
void for_each_tap(const Slides& slides, const Shape& places, const Shape& cells,
                  const std::function<void(int64_t, int64_t, int64_t)>& visit) {
  const auto& [rows, columns] = slides;
  for (int64_t place = 0; place < places.count(0, 3); ++place) {
    const int64_t image = place / places.count(1, 3), row = place / places[2] % places[1];
    for (int64_t i = 0; i < rows.window; ++i) {
      const int64_t y = position(rows, row, i);
      for (int64_t j = 0; y >= 0 && y < cells[1] && j < columns.window; ++j) {
        const int64_t x = position(columns, place % places[2], j);
        if (x >= 0 && x < cells[2])
          visit(place, i * columns.window + j, (image * cells[1] + y) * cells[2] + x);
      }
    }
  }
}

Run convolve(const Call& call) {
  return [layer = Convolution(call), &input = call.operand(0), &filter = call.operand(1),
          &result = call.result()] {
    const int outputs = layer.filter[0], depth = layer.filter[3], group_size = outputs / layer.groups;
    const int64_t taps = layer.filter.count(1, 3);
    std::vector<double> sums(result.count());
    const auto accumulate = [&](int64_t to, int64_t tap, int64_t from) {
      const float *pixel = input.values<float>().data() + from * layer.input[3],
                  *weights = filter.values<float>().data();
      for (int o = 0; o < outputs; ++o) {
        const float* x = pixel + int64_t{o / group_size} * depth;
        const float* w = weights + (layer.is_depthwise ? tap * outputs + o : (o * taps + tap) * depth);
        sums[to * outputs + o] += std::inner_product(x, x + depth, w, 0.0);
      }
    };
    if (layer.is_transposed) {
      for_each_tap(layer.slides, layer.input, layer.result,
                   [&](int64_t place, int64_t tap, int64_t cell) { accumulate(cell, tap, place); });
    } else {
      for_each_tap(layer.slides, layer.result, layer.input, accumulate);
    }
    std::ranges::copy(sums, result.values<float>().begin());
  };
}

Operator convolution(Kind kind) {
  return {.code = kind,
          .operands = {"input", "filter"},
          .shape = [](const Call& call) { return std::vector<Shape>{Convolution(call).result}; },
          .multiply_adds = [](const Call& call) -> int64_t {
            const Convolution layer(call);
            const Shape& places = layer.is_transposed ? layer.input : layer.result;
            return joined(places.settled().slice(0, 3), layer.filter).count();
          },
          .kernel = convolve};
}

std::vector<Shape> pool_shape(const Call& call) {
  const Shape& input = shape_in_domain(call, 0, Domain::kFeature);
  const Slides slides = pool_slides(*call.node, input);
  return {{input[0], slides[0].output(), slides[1].output(), input[3]}};
}

// How many taps of the window at `place` an average counts.
int counted_taps(const Slide& slide, int64_t place, bool counts_padding) {
  const int64_t first = counts_padding ? -slide.before : 0;
  const int64_t end = int64_t{slide.input} + (counts_padding ? slide.after : 0);
  int count = 0;
  for (int tap = 0; tap < slide.window; ++tap)
    count += position(slide, place, tap) >= first && position(slide, place, tap) < end;
  return count;
}

Run pool_kernel(const Call& call) {
  const bool averages = call.node->opcode == Kind::AvgPool2D;
  const bool is_full = averages && call.options().choice<Convention>("convention") == Convention::FULL;
  return [=, slides = pool_slides(*call.node, call.operand(0).shape()), &input = call.operand(0),
          &result = call.result()] {
    const Shape& shape = result.shape();
    const std::span<float> xs = input.values<float>(), ys = result.values<float>();
    const int depth = shape[3];
    std::ranges::fill(ys, averages ? 0 : std::numeric_limits<float>::lowest());
    for_each_tap(slides, shape, input.shape(), [&](int64_t place, int64_t, int64_t cell) {
      for (int c = 0; c < depth; ++c) {
        float& y = ys[place * depth + c];
        y = averages ? y + xs[cell * depth + c] : std::max(y, xs[cell * depth + c]);
      }
    });
    for (int64_t place = 0; averages && place < shape.count(0, 3); ++place) {
      const float count = 1.F * counted_taps(slides[0], place / shape[2] % shape[1], is_full) *
                          counted_taps(slides[1], place % shape[2], is_full);
      for (float& y : ys.subspan(place * depth, depth)) y /= count;
    }
  };
}

Operator pooling(Kind kind) {
  return {.code = kind, .operands = {"input"}, .shape = pool_shape, .kernel = pool_kernel};
}

const Operator kOperators[]{
    convolution(Kind::Conv2D), convolution(Kind::DepthwiseConv2D), convolution(Kind::TransposedConv2D),
    pooling(Kind::MaxPool2D),  pooling(Kind::AvgPool2D),
};

}  // namespace
}  // namespace circlet::canonical
