// MaxPoolWithArgmax: a MaxPool2D for the values, and for the indices an ArgMax over the gathered windows.
// A tap outside the image reads the nearest pixel, which is in the same window, so nothing is padded.
#include <algorithm>

#include "ops/custom_options.h"
#include "ops/window.h"
#include "passes/operands.h"
#include "passes/pass.h"
#include "support/checked.h"

namespace circlet {
namespace {

using kernels::WindowAxis;

Value* tabulated(Builder& build, const Shape& shape, const std::function<int64_t(int)>& entry) {
  std::vector<int> entries(Type{Element::INT32, shape}.checked_count());
  for (int i = 0; i < std::ssize(entries); ++i) entries[i] = checked_int(entry(i));
  return build.constant(Tensor::of(shape, std::move(entries)));
}

// Lays the taps of each window side by side along the axis.
Value* gather_taps(Builder& build, Value* image, int axis, const WindowAxis& along) {
  const auto pixel = [&](int i) {
    return std::clamp<int64_t>(along.position(i / along.kernel, i % along.kernel), 0, along.input - 1);
  };
  return build.add({Code::GATHER, {{"axis", axis}}},
                   {image, tabulated(build, {checked_int(int64_t{along.output} * along.kernel)}, pixel)});
}

// For each element of the result, the tap that first holds the maximum, counted row by row.
Value* best_taps(Builder& build, Value* image, const WindowAxis& y, const WindowAxis& x,
                 const Shape& result) {
  const auto size = [](const Shape& sizes) { return checked_int(sizes.count()); };
  Value* taps = gather_taps(build, gather_taps(build, image, 1, y), 2, x);
  taps = build.reshape(taps, {size({result[0], y.output}), y.kernel, x.output, size({x.kernel, result[3]})});
  taps = build.reshape(build.transpose(taps, {0, 2, 1, 3}),
                       {size(result.slice(0, 3)), size({y.kernel, x.kernel}), result[3]});
  return build.reshape(
      build.add({Code::ARG_MAX, {{"output_type", Element::INT32}}}, {taps, build.integer(1)}), result);
}

Rewrite resolve(const Match& m, Builder& build) {
  const CustomOptions options(m.root());
  const std::vector<int> sizes = options.integers("ksize");
  const std::vector<int> strides = options.integers("strides");
  const Padding padding = options.text("padding") == "SAME" ? Padding::SAME : Padding::VALID;
  const Shape& image = m["x"]->shape();
  if (m.shape().count() <= 0 || image.count() <= 0 || image.count() > INT32_MAX)
    return decline("the input is dynamic, empty or too large");
  const WindowAxis y = slide(padding, image[1], sizes.at(1), strides.at(1));
  const WindowAxis x = slide(padding, image[2], sizes.at(2), strides.at(2));
  Value* maxima = build.add({Code::MAX_POOL_2D,
                             {{"padding", padding},
                              {"stride_h", y.stride},
                              {"stride_w", x.stride},
                              {"filter_height", y.kernel},
                              {"filter_width", x.kernel}}},
                            {m["x"]});

  // index = (row · width + column) · channels + channel
  Value* taps = best_taps(build, m["x"], y, x, m.shape());
  const std::vector<int64_t> step = image.strides();
  const auto part = [&](const WindowAxis& along, int axis, const std::function<int(int)>& offset_of) {
    Value* offsets =
        tabulated(build, {y.kernel * x.kernel}, [&](int tap) { return offset_of(tap) * step[axis]; });
    Shape shape(4, 1);
    shape[axis] = along.output;
    Value* starts = tabulated(build, shape, [&](int i) { return along.position(i, 0) * step[axis]; });
    Value* sum = build.add(Code::ADD, {build.add(Code::GATHER, {offsets, taps}), starts});
    return along.padding == 0 ? sum : build.add(Code::MAXIMUM, {sum, build.integer(0)});
  };
  Value* rows = part(y, 1, [&](int tap) { return tap / x.kernel; });
  Value* columns = part(x, 2, [&](int tap) { return tap % x.kernel; });
  const int batches = options.flag("include_batch_in_index") ? image[0] : 1;
  Value* channels = tabulated(build, {batches, 1, 1, image[3]},
                              [&](int i) { return i / image[3] * step[0] + i % image[3]; });
  Value* indices = build.add(Code::ADD, {build.add(Code::ADD, {rows, columns}), channels});
  const Element wanted = m.root().result(1).type.element;
  return std::vector{maxima, wanted == Element::INT32 ? indices : build.cast(indices, wanted)};
}

const Pass kResolve{"resolve_customop_max_pool_with_argmax",
                    "Turns a custom MaxPoolWithArgmax into MaxPool2D, ArgMax and integer arithmetic.",
                    1,
                    {{"resolve", "custom.MaxPoolWithArgmax(x)", resolve, Phase::kRecognise}}};

}  // namespace
}  // namespace circlet
