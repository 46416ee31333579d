#include "canonical/window_lowering.h"

#include <algorithm>

#include "canonical/dialect.h"
#include "canonical/slide.h"
#include "support/checked.h"

namespace circlet::canonical {
namespace {

// Of the constants that lowering makes out of nothing but sizes.
constexpr int kConstantLimit = 1 << 20;
// Of the operators that one window or one filter is taken apart into.
constexpr int kPieceLimit = 4096;

Value* with_margins(Builder& build, Value* input, std::array<int, 4> amounts, float value = 0) {
  if (amounts == std::array<int, 4>{}) return input;
  const auto [top, bottom, left, right] = amounts;
  Value* paddings =
      build.constant(Tensor::of<int>({4, 2}, {0, 0, top, bottom, left, right, 0, 0}), "paddings");
  return value == 0 ? build.add(Code::PAD, {input, paddings})
                    : build.add(Code::PADV2, {input, paddings, build.real(value)});
}

void expect_known_padding(const Slides& slides) {
  require(std::ranges::none_of(slides, &Slide::pads_at_run_time),
          "its padding depends on a dynamic size; fix the height and the width");
}

// Adds the cells outside the input that windows read.
Value* padded(Builder& build, Value* input, const Slides& slides, float value = 0) {
  expect_known_padding(slides);
  return with_margins(build, input,
                      {slides[0].before, slides[0].reach(), slides[1].before, slides[1].reach()}, value);
}

// SAME only where it is exact. Empty if the input needs padding by an operator.
std::optional<Padding> builtin_padding(const Slides& slides) {
  if (std::ranges::all_of(slides, &Slide::is_unpadded)) return Padding::VALID;
  return std::ranges::all_of(slides, &Slide::equals_same) ? std::optional(Padding::SAME) : std::nullopt;
}

Operation sliding(Code code, const Slides& slides, Padding padding) {
  return {code, {{"padding", padding}, {"stride_h", slides[0].stride}, {"stride_w", slides[1].stride}}};
}

// Leaves out cells at the ends of the height and the width, and takes every step-th of the rest.
Value* cropped(Builder& build, Value* input, std::array<int, 4> amounts, std::array<int, 2> steps = {1, 1}) {
  if (amounts == std::array<int, 4>{} && steps == std::array{1, 1}) return input;
  const auto [top, bottom, left, right] = amounts;
  const int end_mask = 0b1001 | (bottom == 0) << 1 | (right == 0) << 2;
  return build.add({Code::STRIDED_SLICE, {{"begin_mask", 0b1001}, {"end_mask", end_mask}}},
                   {input, build.integers({0, top, left, 0}), build.integers({0, -bottom, -right, 0}),
                    build.integers({1, steps[0], steps[1], 1})});
}

// A dynamic size of the input, times a factor, plus a term; for each of the four axes.
Value* scaled_shape(Builder& build, Value* input, const std::vector<int>& factors,
                    const std::vector<int>& terms) {
  Value* scaled = build.add(Code::MUL, {build.add(Code::SHAPE, {input}), build.integers(factors)});
  return build.add(Code::ADD, {scaled, build.integers(terms)});
}

bool is_dilated(const Slide& slide) { return slide.dilation > 1 && slide.window > 1; }

// Circle's pools have no dilation, so each tap is a slice. Combining them one axis at a time needs fewer.
Value* combined_taps(Builder& build, Code combine, Value* input, const Slides& slides) {
  for (const int axis : {0, 1}) {
    const Slide& slide = slides[axis];
    require(slide.window <= kPieceLimit, "a dilated window is past the limit of {} cells", kPieceLimit);
    Value* total = nullptr;
    for (int tap = 0; tap < slide.window; ++tap) {
      std::array<int, 4> margins{};
      std::array steps{1, 1};
      margins[2 * axis] = tap * slide.dilation;
      margins[2 * axis + 1] = slide.extent() - 1 - tap * slide.dilation;
      steps[axis] = slide.stride;
      Value* cells = cropped(build, input, margins, steps);
      total = total ? build.add(combine, {total, cells}) : cells;
    }
    input = total;
  }
  return input;
}

Value* builtin_pool(Builder& build, Code code, Value* input, const Slides& slides, Padding padding) {
  if (std::ranges::any_of(slides, is_dilated)) {
    if (code == Code::MAX_POOL_2D) return combined_taps(build, Code::MAXIMUM, input, slides);
    return build.add(Code::MUL, {combined_taps(build, Code::ADD, input, slides),
                                 build.real(1.F / slides[0].window / slides[1].window)});
  }
  Operation pool = sliding(code, slides, padding);
  pool.options.set("filter_height", slides[0].window).set("filter_width", slides[1].window);
  return build.add(pool, {input});
}

// The window's size over the number of its taps that fall on the input, for each place.
std::vector<float> corrections(const Slide& slide) {
  std::vector<float> factors;
  for (int64_t start = -slide.before; std::ssize(factors) < slide.output(); start += slide.stride) {
    const int64_t first = divide_up(std::max<int64_t>(0, -start), slide.dilation);
    const int64_t end = std::min<int64_t>(slide.window, divide_up(slide.input - start, slide.dilation));
    factors.push_back(static_cast<float>(slide.window) / static_cast<float>(end - first));
  }
  return factors;
}

// Takes the padded zeros out of averages that counted them.
Value* corrected(Builder& build, Value* averages, Value* input, const Slides& slides) {
  const Shape places{1, averages->shape()[1], averages->shape()[2], 1};
  if (places.is_static() && places.count() <= kConstantLimit) {
    const std::vector<float> columns = corrections(slides[1]);
    std::vector<float> factors;
    for (const float row : corrections(slides[0])) {
      for (const float column : columns) factors.push_back(row * column);
    }
    return build.add(Code::MUL, {averages, build.constant(Tensor::of(places, std::move(factors)))});
  }
  Value* ones =
      build.add(Code::FILL, {scaled_shape(build, input, {0, 1, 1, 0}, {1, 0, 0, 1}), build.real(1)});
  Value* shares =
      builtin_pool(build, Code::AVERAGE_POOL_2D, padded(build, ones, slides), slides, Padding::VALID);
  return build.add(Code::DIV, {averages, shares});
}

// The output is this much smaller than all that the windows touch.
int64_t trimmed(const Slide& slide) { return int64_t{slide.before} + slide.after - slide.overhang; }
// The output is input × stride plus this.
int64_t growth(const Slide& slide) { return int64_t{slide.extent()} - slide.stride - trimmed(slide); }

// The runtime derives the padding from the output's size, as for the convolution that this one transposes.
bool transposes_valid(const Slide& slide) {
  return slide.before == 0 && trimmed(slide) <= 0 && trimmed(slide) > -slide.stride;
}
bool transposes_same(const Slide& slide) {
  return slide.before == std::max<int64_t>(0, trimmed(slide)) / 2 && growth(slide) <= 0 &&
         growth(slide) > -slide.stride;
}

Value* builtin_transposed(Builder& build, Value* input, Value* filter, const Slides& slides,
                          Padding padding) {
  const auto& [rows, columns] = slides;
  const int channels = filter->shape()[0];
  const Shape shape{input->shape()[0], rows.transposed_output(), columns.transposed_output(), channels};
  Value* sizes = shape.is_static()
                     ? build.integers(shape)
                     : scaled_shape(build, input, {1, rows.stride, columns.stride, 0},
                                    {0, checked_int(growth(rows)), checked_int(growth(columns)), channels});
  return build.add(sliding(Code::TRANSPOSE_CONV, slides, padding), {sizes, filter, input},
                   {Element::FLOAT32, shape});
}

Value* ungrouped_transposed(Builder& build, Value* input, Value* filter, const Slides& slides) {
  if (std::ranges::all_of(slides, transposes_valid))
    return builtin_transposed(build, input, filter, slides, Padding::VALID);
  if (std::ranges::all_of(slides, transposes_same))
    return builtin_transposed(build, input, filter, slides, Padding::SAME);
  Slides whole = slides;
  for (Slide& slide : whole) slide.before = slide.after = slide.overhang = 0;
  const int bottom = slides[0].after - slides[0].overhang, right = slides[1].after - slides[1].overhang;
  Value* all = with_margins(build, builtin_transposed(build, input, filter, whole, Padding::VALID),
                            {0, std::max(0, -bottom), 0, std::max(0, -right)});
  return cropped(build, all, {slides[0].before, std::max(0, bottom), slides[1].before, std::max(0, right)});
}

}  // namespace

Value* zero_bias(Builder& build, int channels) {
  if (channels == kDynamic || channels > kConstantLimit) return nullptr;
  return build.constant(Tensor::zeros({Element::FLOAT32, {channels}}), "bias");
}

Value* lowered_convolution(Builder& build, const Operation& convolution, Value* input, Value* filter) {
  const bool is_depthwise = convolution.opcode == Kind::DepthwiseConv2D;
  const int multiplier = filter->shape()[3];
  if (is_depthwise) {
    const Shape shape = filter->shape();
    filter = build.reshape(filter, {1, shape[0], shape[1], checked_int(shape.count(2, 4))});
  }
  const Slides slides = slides_of(convolution, input->shape(), filter->shape()[1], filter->shape()[2]);
  const std::optional<Padding> padding = builtin_padding(slides);
  Operation operation = sliding(is_depthwise ? Code::DEPTHWISE_CONV_2D : Code::CONV_2D, slides,
                                padding.value_or(Padding::VALID));
  operation.options.set("dilation_h_factor", slides[0].dilation).set("dilation_w_factor", slides[1].dilation);
  if (is_depthwise) operation.options.set("depth_multiplier", multiplier);
  return build.add(operation, {padding ? input : padded(build, input, slides), filter,
                               zero_bias(build, filter->shape()[is_depthwise ? 3 : 0])});
}

Value* lowered_transposed_convolution(Builder& build, const Operation& convolution, Value* input,
                                      Value* filter) {
  const Slides slides = slides_of(convolution, input->shape(), filter->shape()[1], filter->shape()[2]);
  if (std::ranges::any_of(slides, is_dilated)) {
    filter = build.add(Code::DILATE, {filter, build.integers({1, slides[0].dilation, slides[1].dilation, 1}),
                                      build.real(0)});
  }
  const int groups = convolution.options.integer("groups");
  if (groups == 1) return ungrouped_transposed(build, input, filter, slides);

  require(groups <= kPieceLimit, "{} groups are past the limit of {}", groups, kPieceLimit);
  const Operation split{Code::SPLIT, {{"num_splits", groups}}};
  const Node& inputs = build.add_node(split, {build.integer(3), input});
  const Node& filters = build.add_node(split, {build.integer(0), filter});
  std::vector<Value*> results;
  for (int group = 0; group < groups; ++group)
    results.push_back(ungrouped_transposed(build, &inputs.result(group), &filters.result(group), slides));
  return build.add({Code::CONCATENATION, {{"axis", 3}}}, results);
}

Value* lowered_pool(Builder& build, const Operation& pool, Value* input) {
  const Code code = pool.opcode == Kind::MaxPool2D ? Code::MAX_POOL_2D : Code::AVERAGE_POOL_2D;
  Slides slides = pool_slides(pool, input->shape());
  // Circle's average leaves padding out, so padding that counts becomes part of the input.
  if (code == Code::AVERAGE_POOL_2D && pool.options.choice<Convention>("convention") == Convention::FULL) {
    expect_known_padding(slides);
    input =
        with_margins(build, input, {slides[0].before, slides[0].after, slides[1].before, slides[1].after});
    for (const int axis : {0, 1}) {
      slides[axis].input = input->shape()[1 + axis];
      slides[axis].before = slides[axis].after = 0;
    }
  }
  const std::optional<Padding> padding = builtin_padding(slides);
  if (padding == Padding::VALID || (padding && std::ranges::none_of(slides, is_dilated)))
    return builtin_pool(build, code, input, slides, *padding);
  const float neutral = code == Code::MAX_POOL_2D ? std::numeric_limits<float>::lowest() : 0;
  Value* result = builtin_pool(build, code, padded(build, input, slides, neutral), slides, Padding::VALID);
  return code == Code::MAX_POOL_2D ? result : corrected(build, result, input, slides);
}

}  // namespace circlet::canonical
