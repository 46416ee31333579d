// Pads and slices go into the padding of convolutions and pools.
#include <algorithm>

#include "ops/window.h"
#include "passes/activations.h"
#include "passes/layer.h"
#include "passes/pass.h"

namespace circlet {
namespace {

struct Margin {
  int64_t before = 0;
  int64_t after = 0;
  bool operator==(const Margin&) const = default;
};

std::vector<Margin> margins_of(const Node& pad) {
  const std::vector<int64_t> amounts = pad.operand(1)->constant().integers();
  std::vector<Margin> margins;
  for (size_t i = 0; i + 1 < amounts.size(); i += 2) margins.push_back({amounts[i], amounts[i + 1]});
  return margins;
}

bool pads_only_pixels(const std::vector<Margin>& margins) {
  return margins[0] == Margin() && margins[3] == Margin();
}

kernels::Window window_on(const Node& node, const Options& options, const Shape& image) {
  if (options.has("filter_width"))
    return window_of(options, image, options.integer("filter_height"), options.integer("filter_width"));
  return window_of(options, image, node.operand(1)->shape()[1], node.operand(1)->shape()[2]);
}

Operation with_padding(Operation operation, Padding padding) {
  operation.options.set("padding", padding);
  return operation;
}

Rewrite absorb_pad(const Match& m, Builder& build) {
  const Node& node = m.root();
  const std::vector<Margin> margins = margins_of(m.node("pad"));
  const Shape& image = m["x"]->shape();
  if (image[1] <= 0 || image[2] <= 0 || !m["pad"]->type.same_encoding(m["x"]->type) ||
      !pads_only_pixels(margins))
    return decline("the Pad does more than add pixels to an image of known size");
  const Value* fill = m.node("pad").operand(2);
  const bool is_neutral =
      node.code() == Code::MAX_POOL_2D
          ? is_dense_float(m["fill"]) &&
                only_value(*m["fill"]).value_or(0) <= std::numeric_limits<float>::lowest()
          : node.operand(1)->shape().is_static() && (!fill || (fill->is_constant() && is_all(*fill, 0)));
  if (!is_neutral) return decline("the Pad fills in another value than the operator's own padding does");

  const Operation same = with_padding(node, Padding::SAME);
  const kernels::Window old = window_on(node, node.options, m["pad"]->shape());
  const kernels::Window own = window_on(node, same.options, image);
  if (own.y.output != old.y.output || own.y.padding != old.y.padding + margins[1].before ||
      own.x.output != old.x.output || own.x.padding != old.x.padding + margins[2].before)
    return decline("SAME padding would put the windows elsewhere");
  std::vector<Value*> operands = node.operands();
  operands[0] = m["x"];
  return build.add(same, operands, m.type());
}

// After a Relu, any fill of at most 0 gives the same maxima, provided that each window holds a real pixel.
Rewrite pad_with_zeros(const Match& m, Builder& build) {
  const Node& source = m.node("source");
  const auto is_relu = [](Activation activation) {
    return activation == Activation::RELU || activation == Activation::RELU6;
  };
  if (!is_relu(fused_form_of(source.code())) && !(can_fuse_clamp(source) && is_relu(source.activation())))
    return decline("the padded tensor does not come from a Relu");
  if (!(only_value(*m["fill"]).value_or(1) <= 0)) return decline("the fill is above 0");

  std::vector<Margin> margins = margins_of(m.node("pad"));
  if (m["after"]) margins = permuted(margins, permutation_of(m.node("after")));
  const kernels::Window window = window_on(m.root(), m.root().options, m.operand(0)->shape());
  const auto always_reaches_pixel = [](const kernels::WindowAxis& axis, const Margin& margin) {
    return axis.input > margin.before + margin.after && axis.kernel - axis.padding > margin.before &&
           (axis.output - int64_t{1}) * axis.stride - axis.padding < axis.input - margin.after;
  };
  if (!pads_only_pixels(margins) || !always_reaches_pixel(window.y, margins[1]) ||
      !always_reaches_pixel(window.x, margins[2]))
    return decline("a window may hold nothing but padding");
  Value* padded = build.add(Code::PAD, {m.node("pad").operand(0), m["paddings"]});
  return build.add(m.root(), {m["after"] ? build.add(m.node("after"), {padded, m["q"]}) : padded});
}

// A TransposeConv crops its result by a leading padding that follows from the size that it is asked for.
std::optional<Padding> padding_for_crop(const Node& node, const Shape& size,
                                        const std::vector<int64_t>& begin) {
  const kernels::Window old = window_on(node, node.options, node.result().shape());
  for (const Padding padding : {Padding::VALID, Padding::SAME}) {
    if (padding == Padding::VALID && (size[1] < old.y.kernel || size[2] < old.x.kernel)) continue;
    const kernels::Window own = window_on(node, with_padding(node, padding).options, size);
    if (own.y.padding == old.y.padding + begin[1] && own.x.padding == old.x.padding + begin[2])
      return padding;
  }
  return std::nullopt;
}

Rewrite absorb_slice(const Match& m, Builder& build) {
  const Shape& size = m.shape();
  const std::vector<int64_t> begin = m["begin"]->constant().integers();
  if (size.count() <= 0 || size[0] != m["layer"]->shape()[0])
    return decline("the Slice cuts the batch, or is dynamic or empty");
  const std::optional<Padding> padding = padding_for_crop(m.node("layer"), size, begin);
  if (!padding) return decline("neither VALID nor SAME padding starts where the Slice does");

  Layer layer(m.node("layer"));
  layer.operation = with_padding(layer.operation, *padding);
  layer.type = m.type();
  layer.operand("output_shape") = build.integers(size);
  if (size[3] != layer.channels()) layer.keep_outputs(build, static_cast<int>(begin[3]), size[3]);
  return layer.add_to(build);
}

const char* const kZeroPad = "pad:(PAD(x, #paddings) | PADV2(x, #paddings))";
const char* const kPadAfterSource =
    "pad:PADV2(before:TRANSPOSE(source:ANY(), #p) | source:ANY(), #paddings, #fill)";

const Pass kPassesForWindows[]{
    {"fuse_pad",
     "Turns a Pad before a convolution or MaxPool2D into its SAME padding.",
     2,
     {{.name = "absorb_pad",
       .pattern = formatted(
           "CONV_2D({0}) | DEPTHWISE_CONV_2D({0}) | MAX_POOL_2D(pad:PADV2(x, #paddings, #fill))", kZeroPad),
       .rewrite = absorb_pad,
       .tensors = Tensors::kAny,
       .may_be_shared = {"pad"},
       .keeps_activation = true}}},
    {"substitute_padv2_to_pad",
     "Turns a PadV2 between a Relu and a MaxPool2D into Pad.",
     1,
     {{.name = "pad_with_zeros",
       .pattern = formatted("MAX_POOL_2D(after:TRANSPOSE({0}, #q) | {0})", kPadAfterSource),
       .rewrite = pad_with_zeros,
       .phase = Phase::kMove,
       .may_be_shared = {"source", "before"},
       .may_be_activated = {"source"},
       .keeps_activation = true}}},
    {"fuse_slice_with_tconv",
     "Turns a Slice of a TransposeConv into a smaller TransposeConv.",
     1,
     {{.name = "absorb_slice",
       .pattern = "SLICE(layer:TRANSPOSE_CONV(#size, #w, x), #begin, #sizes)",
       .rewrite = absorb_slice,
       .may_be_activated = {"layer"}}}},
};

}  // namespace
}  // namespace circlet
