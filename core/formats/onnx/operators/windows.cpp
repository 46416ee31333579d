// Convolutions and pools. They go through the canonical dialect, one with a single axis as an image of one
// row.
#include <algorithm>

#include "canonical/dialect.h"
#include "canonical/slide.h"
#include "formats/onnx/converter.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

using canonical::Kind;
using canonical::Slide;
using Slides = std::vector<Slide>;

const Axes kChannelsLast{0, 2, 3, 1};

std::vector<int> list_of(const Source& n, std::string_view name, int count, int least) {
  if (!n.has(name)) return std::vector(count, least);
  const std::vector<int64_t> list = n.integers(name);
  require(std::ssize(list) == count &&
              std::ranges::all_of(list, [&](int64_t i) { return i >= least && i <= INT32_MAX; }),
          "'{}' must be {} numbers of at least {}", name, count, least);
  return {list.begin(), list.end()};
}

std::string_view auto_pad(const Source& n) { return n.text("auto_pad", "NOTSET"); }

// With the explicit padding, if there is any.
Slides slides_of(const Source& n, const std::vector<int>& window) {
  const Shape input = reals(n.input()).shape();
  const int count = input.rank() - 2;
  require(count >= 1 && count <= 3 && std::ssize(window) == count,
          "only 1, 2 and 3 spatial axes are supported");
  const std::vector<int> strides = list_of(n, "strides", count, 1),
                         dilations = list_of(n, "dilations", count, 1),
                         pads = auto_pad(n) == "NOTSET" ? list_of(n, "pads", 2 * count, 0)
                                                        : std::vector(2 * count, 0);
  Slides slides;
  for (int i = 0; i < count; ++i) {
    require(window[i] > 0, "the window must have a fixed size");
    slides.push_back({input[2 + i], window[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return slides;
}

Slides padded_slides(const Source& n, const std::vector<int>& window) {
  Slides slides = slides_of(n, window);
  for (Slide& slide : slides) {
    if (auto_pad(n).starts_with("SAME")) slide.pad_to_same();
    if (auto_pad(n) != "SAME_LOWER") continue;
    require(!slide.pads_at_run_time, "SAME_LOWER with a stride needs fixed sizes");
    std::swap(slide.before, slide.after);
  }
  return slides;
}

// Options that keep their defaults are left out.
Operation sliding(Kind kind, const Slide& rows, const Slide& columns) {
  Operation operation(kind);
  const auto set = [&](const char* name, const std::vector<int>& values, int usual) {
    if (std::ranges::count(values, usual) < std::ssize(values)) operation.options.set(name, values);
  };
  set("stride", {rows.stride, columns.stride}, 1);
  set("dilation", {rows.dilation, columns.dilation}, 1);
  set("output_padding", {rows.overhang, columns.overhang}, 0);
  if (rows.pads_at_run_time || columns.pads_at_run_time) {
    operation.options.set("same", true);
  } else {
    set("padding", {rows.before, rows.after, columns.before, columns.after}, 0);
  }
  return operation;
}

// One canonical node on an image, with a filter and a bias if it has them.
Array on_feature(const Operation& operation, Array image, Value* filter = nullptr, Array bias = {}) {
  Emitter& emitter = image.emitter();
  image = image.arranged(kChannelsLast);
  std::vector<Value*> operands{emitter.add(canonical::kFeature.encoding(), {image.value()})};
  if (filter) operands.push_back(filter);
  Value* feature = emitter.add(operation, operands);
  if (bias) {
    feature->name = emitter.workspace.prefix + "/conv";
    feature = emitter.add(Kind::FeatureBiasAdd,
                          {feature, emitter.add(canonical::kBias.encoding(), {bias.plain()})});
  }
  return image.with(emitter.add(canonical::kFeature.decoding(), {feature}),
                    filter ? Axes{1, 2, 3} : Axes{2, 3});
}

// `axes` names those of the weights.
Value* encoded(const canonical::Codec& codec, Array weights, std::string_view axes) {
  std::string layout;
  for (const int axis : weights.order()) layout += axes[axis];
  return weights.emitter().add(codec.encoding(layout), {weights.value()});
}

Array as_image(Array x) { return x.rank() == 3 ? unsqueeze(x, 2) : x; }
Array in_rank_of_input(const Source& n, Array image) {
  return n.input().rank() == 3 ? squeeze(image, 2) : image;
}
Slide rows_of(const Slides& slides) { return slides.size() == 1 ? Slide{1} : slides.end()[-2]; }

std::vector<int> window_of_weights(const Source& n) {
  const Shape shape = n.input(1).shape();
  require(shape.rank() >= 3 && shape.count() > 0, "the weights have the shape {}", to_string(shape));
  require(shape[0] % n.count("group", 1) == 0, "the weights {} cannot form {} groups", to_string(shape),
          n.count("group", 1));
  return shape.slice(2, shape.rank());
}

// The dialect has no volumes.
Array convolve_volume(const Source& n, const Slides& slides) {
  Sizes amounts(4, 0);
  Operation operation{Code::CONV_3D, {{"padding", Padding::VALID}}};
  for (const int i : {0, 1, 2}) {
    require(!slides[i].pads_at_run_time, "automatic padding with a stride needs fixed sizes");
    amounts.insert(amounts.end(), {slides[i].before, slides[i].after});
    operation.options.set(formatted("stride_{}", "dhw"[i]), slides[i].stride);
    operation.options.set(formatted("dilation_{}_factor", "dhw"[i]), slides[i].dilation);
  }
  const Array x = pad(n.input().arranged({0, 2, 3, 4, 1}), amounts), weights = n.input(1);
  const int groups = n.count("group", 1), inputs = weights.fixed_size(1),
            outputs = weights.fixed_size(0) / groups;
  Arrays results;
  for (int64_t group = 0; group < groups; ++group) {
    const Range filters{0, group * outputs, (group + 1) * outputs};
    const Array part =
        slice(x, {{1, group * inputs, group + 1 == groups ? INT64_MAX : (group + 1) * inputs}});
    Value* filter = slice(weights, {filters}).arranged({2, 3, 4, 1, 0}).value();
    Value* bias = n.optional(2) ? slice(n.input(2), {filters}).value() : nullptr;
    results.push_back(part.with(n.emitter.add(operation, {part.value(), filter, bias}), {1, 2, 3, 4}));
  }
  return concat(results, 1);
}

Array convolve(const Source& n) {
  const Slides slides = padded_slides(n, window_of_weights(n));
  if (slides.size() == 3) return convolve_volume(n, slides);
  const Array weights = as_image(n.input(1));
  const int groups = n.count("group", 1);
  const bool is_depthwise = groups > 1 && weights.size(1) == 1;
  Operation operation =
      sliding(is_depthwise ? Kind::DepthwiseConv2D : Kind::Conv2D, rows_of(slides), slides.back());
  if (!is_depthwise) operation.options.set("groups", groups);
  Value* filter = is_depthwise
                      ? encoded(canonical::kDepthwiseFilter, reshape(weights, 0, 2, {groups, -1}), "CMHW")
                      : encoded(canonical::kFilter, weights, "OIHW");
  return in_rank_of_input(n, on_feature(operation, as_image(n.input()), filter, n.optional(2)));
}

// `output_shape` and `auto_pad` say how large the result is, and the padding follows from that.
Slides transposed_slides(const Source& n) {
  Slides slides = slides_of(n, window_of_weights(n));
  const int count = static_cast<int>(slides.size());
  require(count < 3, "only 1 and 2 spatial axes are supported");
  const std::vector<int> extra = list_of(n, "output_padding", count, 0);
  const std::vector<int> sizes = list_of(n, "output_shape", count, 1);
  for (int i = 0; i < count; ++i) {
    Slide& slide = slides[i];
    slide.overhang = extra[i];
    if (!n.has("output_shape") && !auto_pad(n).starts_with("SAME")) continue;
    const int64_t growth =
        n.has("output_shape") ? sizes[i] - int64_t{slide.stride} * n.input().fixed_size(2 + i) : 0;
    const int total = checked_int(int64_t{slide.extent()} + slide.overhang - slide.stride - growth);
    require(total >= 0 || n.has("output_shape"), "automatic padding needs a window as large as the stride");
    slide.before = std::max(0, auto_pad(n) == "SAME_UPPER" ? total / 2 : total - total / 2);
    slide.after = std::max(0, total) - slide.before;
    slide.overhang = checked_int(int64_t{slide.overhang} - std::min(0, total));
  }
  return slides;
}

// The weights are [inputs, outputs of a group, …], and a Filter has [outputs, inputs of a group, …].
Array convolve_transposed(const Source& n) {
  const Slides slides = transposed_slides(n);
  const int groups = n.count("group", 1);
  const Array grouped = reshape(as_image(n.input(1)), 0, 1, {groups, -1});
  const Array weights = merge_axes(move_axis(grouped, 1, 2), 0, 2);
  Operation operation = sliding(Kind::TransposedConv2D, rows_of(slides), slides.back());
  operation.options.set("groups", groups);
  return in_rank_of_input(n, on_feature(operation, as_image(n.input()),
                                        encoded(canonical::kFilter, weights, "OIHW"), n.optional(2)));
}

Array pool_image(Kind kind, const Source& n, Array image, const Slide& rows, const Slide& columns) {
  require(!(rows.pads_at_run_time || columns.pads_at_run_time) ||
              (!n.flag("count_include_pad") && rows.dilation == 1 && columns.dilation == 1),
          "this automatic padding needs fixed sizes");
  Operation operation = sliding(kind, rows, columns);
  operation.options.set("window", std::vector{rows.window, columns.window});
  operation.options.set("ceil", n.flag("ceil_mode") && auto_pad(n) == "NOTSET");
  if (kind == Kind::AvgPool2D) operation.options.set("convention", n.flag("count_include_pad"));
  return on_feature(operation, image);
}

Array pool(Kind kind, const Source& n) {
  const Array x = n.input();
  require(n.has("kernel_shape"), "'kernel_shape' is missing");
  const Slides slides = padded_slides(n, list_of(n, "kernel_shape", std::max(0, x.rank() - 2), 1));
  if (slides.size() < 3)
    return in_rank_of_input(n, pool_image(kind, n, as_image(x), rows_of(slides), slides.back()));

  // A volume is pooled slice by slice, and then along its depth.
  const Array slices = pool_image(kind, n, merge_axes(move_axis(x, 2, 1), 0, 2), slides[1], slides[2]);
  const Array volume = move_axis(reshape(slices, 0, 1, {x.size(0), x.size(2)}), 1, 2);
  const Array pooled = pool_image(kind, n, merge_axes(volume, 3, 5), slides[0], {});
  return reshape(pooled, 3, 4, {volume.size(3), volume.size(4)});
}

#define AUTO_PAD "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID "

const Converter kConvertersForWindows[]{
    {"Conv", AUTO_PAD "dilations group kernel_shape pads strides", convolve},
    {"ConvTranspose", AUTO_PAD "dilations group kernel_shape output_padding output_shape pads strides",
     convolve_transposed},
    {"MaxPool", AUTO_PAD "ceil_mode dilations kernel_shape pads storage_order strides",
     std::bind_front(pool, Kind::MaxPool2D)},
    {"AveragePool", AUTO_PAD "ceil_mode count_include_pad dilations kernel_shape pads strides",
     std::bind_front(pool, Kind::AvgPool2D)},
};

}  // namespace
}  // namespace circlet::onnx
