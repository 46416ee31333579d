// Reductions and searches along axes, and the normalisations that are made of them.
#include <algorithm>

#include "formats/onnx/converter.h"

namespace circlet::onnx {
namespace {

using Reduction = std::function<Array(Array x, const Axes& axes, bool keeps_axes)>;

Converter reduction(std::string_view name, const Reduction& function) {
  return {name, "axes keepdims noop_with_empty_axes", [function](const Source& n) {
            const Array x = n.input();
            const Axes axes = n.axes("axes", 1, x.rank());
            const bool takes_all = axes.empty() && !n.flag("noop_with_empty_axes");
            return function(x, takes_all ? all_axes(x.rank()) : axes, n.flag("keepdims", true));
          }};
}

Converter reduction(std::string_view name, Code code) {
  return reduction(name, std::bind_front(reduce, code));
}

// Runtimes start from the least finite float, where ONNX starts from −∞.
Converter extreme(std::string_view name, Code code, Code for_bools) {
  return reduction(name, [=](Array x, const Axes& axes, bool keeps_axes) {
    if (x.element() == Element::BOOL) return reduce(for_bools, x, axes, keeps_axes);
    require(std::ranges::none_of(axes, [&](int axis) { return x.size(axis) == 0; }), "an axis is empty");
    return reduce(code, x, axes, keeps_axes);
  });
}

Array sum_of_squares(Array x, const Axes& axes, bool keeps_axes = true) {
  return reduce(Code::SUM, x * x, axes, keeps_axes);
}
Array l2_norm(Array x, const Axes& axes, bool keeps_axes) {
  return apply(Code::SQRT, sum_of_squares(x, axes, keeps_axes));
}
Array l1_norm(Array x, const Axes& axes, bool keeps_axes) {
  return reduce(Code::SUM, apply(Code::ABS, x), axes, keeps_axes);
}
Array log_sum(Array x, const Axes& axes, bool keeps_axes) {
  return apply(Code::LOG, reduce(Code::SUM, x, axes, keeps_axes));
}

// Taking a finite peak out first keeps exp from overflowing.
Array log_sum_exp(Array x, const Axes& axes, bool keeps_axes) {
  const float most = std::numeric_limits<float>::max();
  const Array peak = clamp(reduce(Code::REDUCE_MAX, reals(x), axes), -most, most);
  const Array rest = log_sum(apply(Code::EXP, x - peak), axes, keeps_axes);
  return rest + reshape(peak, rest.sizes());
}

Array arg_extreme(Code code, const Source& n) {
  const int axis = n.input().axis(n.integer("axis", 0));
  const bool takes_last = n.flag("select_last_index");
  const Array x = takes_last ? slice(n.input(), {{axis, -1, INT64_MIN, -1}}) : n.input();
  Value* found = n.emitter.add(code, {x.value(), scalar(n.emitter, x.stored_axis(axis)).value()});
  Sizes sizes = x.sizes();
  sizes[axis] = 1;
  Array index(n.emitter, n.emitter.reshape(found, permuted(sizes, x.order())), x.order(), sizes);
  if (takes_last) index = cast(scalar(n.emitter, x.size(axis)) - 1, Element::INT64) - index;
  return n.flag("keepdims", true) ? index : squeeze(index, axis);
}

// Both ONNX and Circle put equal values in the order of their indices.
Arrays top_k(const Source& n) {
  const int axis = n.input().axis(n.integer("axis", -1));
  const Sizes k = n.sizes("k", 1);
  require(k.size() == 1, "k must be one number");
  // −1 − x reverses the order of integers without overflow.
  const auto oriented = [&](Array x) {
    if (n.flag("largest", true)) return x;
    return is_integer(x.element()) ? -1 - x : apply(Code::NEG, x);
  };
  const Array x = oriented(n.input()).with_last(axis);
  const std::vector<Value*> best =
      n.emitter.add_node(Code::TOPK_V2, {x.value(), scalar(n.emitter, k[0]).value()});
  return {oriented(x.with(best[0], {axis})), cast(x.with(best[1], {axis}), Element::INT64)};
}

Array cumulative_sum(const Source& n) {
  const Array x = n.input();
  const std::vector<int64_t> axis = n.integers("axis", 1);
  require(axis.size() == 1, "the axis must be one number");
  return x.with(
      n.emitter.add({Code::CUMSUM, {{"exclusive", n.flag("exclusive")}, {"reverse", n.flag("reverse")}}},
                    {x.value(), scalar(n.emitter, x.stored_axis(axis[0])).value()}));
}

Axes axes_from(int first, Array x) {
  require(first <= x.rank(), "the shape {} has too few axes", to_string(x.shape()));
  const Axes all = all_axes(x.rank());
  return {all.begin() + first, all.end()};
}

Converter global_pool(std::string_view name, Code code) {
  return {name, "",
          [code](const Source& n) { return reduce(code, reals(n.input()), axes_from(2, n.input())); }};
}

Array inverse_root_mean_square(Array x, const Axes& axes, const Source& n) {
  return apply(Code::RSQRT, reduce(Code::MEAN, x * x, axes) + n.real("epsilon", 1e-5F));
}

// The result, the mean and the inverse of the deviation.
Arrays standardize(Array x, const Axes& axes, const Source& n) {
  const Array mean = reduce(Code::MEAN, reals(x), axes), scale = inverse_root_mean_square(x - mean, axes, n);
  return {(x - mean) * scale, mean, scale};
}

Array scale_channels(Array x, Array scale, Array shift) {
  if (!scale.is(1)) x = x * along(scale, 1, x.rank());
  return shift.is(0) ? x : x + along(shift, 1, x.rank());
}

Array batch_normalization(const Source& n) {
  require(!n.gives(1) && !n.gives(2) && (n.opset >= 7 || n.flag("is_test")),
          "training mode is not supported");
  const Array scale = n.input(1) / apply(Code::SQRT, n.input(4) + n.real("epsilon", 1e-5F));
  const Array shift = n.input(2) - n.input(3) * scale;
  return n.input().rank() == 1 ? n.input() * scale + shift : scale_channels(n.input(), scale, shift);
}

Arrays layer_normalization(const Source& n) {
  const Array x = n.input();
  Arrays results = standardize(x, axes_from(x.axis(n.integer("axis", -1)), x), n);
  results[0] = n.optional(2) ? results[0] * n.input(1) + n.input(2) : results[0] * n.input(1);
  return results;
}

Array rms_normalization(const Source& n) {
  const Array x = n.input();
  return x * inverse_root_mean_square(x, axes_from(x.axis(n.integer("axis", -1)), x), n) * n.input(1);
}

// [batch, groups, channels of a group, pixels], standardized group by group.
Array standardize_groups(Array x, int groups, const Source& n) {
  require(x.fixed_size(1) % groups == 0, "{} channels cannot form {} groups", x.fixed_size(1), groups);
  return standardize(reshape(merge_axes(x, 2, x.rank()), 1, 2, {groups, x.fixed_size(1) / groups}), {2, 3},
                     n)[0];
}

// Before opset 21, the scale and the shift have one value for each group.
Array group_normalization(const Source& n) {
  const Array x = n.input(), standard = standardize_groups(x, n.count("num_groups"), n);
  if (n.opset < 21) return reshape(scale_channels(standard, n.input(1), n.input(2)), x.sizes());
  return scale_channels(reshape(standard, x.sizes()), n.input(1), n.input(2));
}

// PyTorch exports a group norm as this operator between two reshapes, which would need two Transposes.
Array instance_normalization(const Source& n) {
  const Array x = n.input(), image = x.unreshaped();
  const bool is_group_norm = x.rank() == 3 && image && image.rank() > 2 && image.size(0) == x.size(0) &&
                             x.size(1).number > 0 && image.size(1).number > 0 &&
                             image.size(1).number % x.size(1).number == 0;
  if (!is_group_norm) return scale_channels(standardize(x, axes_from(2, x), n)[0], n.input(1), n.input(2));
  const Array groups = scale_channels(standardize_groups(image, x.fixed_size(1), n), n.input(1), n.input(2));
  return reshape(reshape(groups, image.sizes()), {x.size(0), x.size(1), -1});
}

// Where the norm is 0, so is the result.
Array lp_normalization(const Source& n) {
  const Array x = reals(n.input());
  const Array norm = (n.integer("p", 2) == 1 ? l1_norm : l2_norm)(x, {x.axis(n.integer("axis", -1))}, true);
  return x / maximum(norm, std::numeric_limits<float>::min());
}

Array local_response_normalization(const Source& n) {
  const int size = n.count("size");
  require(size % 2 == 1 && n.input().rank() == 4, "only an odd size and 4 axes are supported");
  return apply({Code::LOCAL_RESPONSE_NORMALIZATION,
                {{"radius", size / 2},
                 {"bias", n.real("bias", 1)},
                 {"alpha", n.real("alpha", 1e-4F) / size},
                 {"beta", n.real("beta", 0.75F)}}},
               n.input().with_last(1));
}

const Converter kConvertersForReductions[]{
    reduction("ReduceSum", Code::SUM),
    reduction("ReduceMean", Code::MEAN),
    reduction("ReduceProd", Code::REDUCE_PROD),
    extreme("ReduceMax", Code::REDUCE_MAX, Code::REDUCE_ANY),
    extreme("ReduceMin", Code::REDUCE_MIN, Code::REDUCE_ALL),
    reduction("ReduceSumSquare", sum_of_squares),
    reduction("ReduceL1", l1_norm),
    reduction("ReduceL2", l2_norm),
    reduction("ReduceLogSum", log_sum),
    reduction("ReduceLogSumExp", log_sum_exp),
    global_pool("GlobalAveragePool", Code::MEAN),
    global_pool("GlobalMaxPool", Code::REDUCE_MAX),
    {"ArgMax", "axis keepdims select_last_index", std::bind_front(arg_extreme, Code::ARG_MAX)},
    {"ArgMin", "axis keepdims select_last_index", std::bind_front(arg_extreme, Code::ARG_MIN)},
    {"TopK", "axis k largest sorted", top_k},
    {"CumSum", "exclusive reverse", cumulative_sum},

    {"BatchNormalization", "epsilon is_test momentum spatial training_mode=0", batch_normalization},
    {"InstanceNormalization", "epsilon", instance_normalization},
    {"LayerNormalization", "axis epsilon stash_type", layer_normalization},
    {"RMSNormalization", "axis epsilon stash_type", rms_normalization},
    {"GroupNormalization", "epsilon num_groups stash_type", group_normalization},
    {"LpNormalization", "axis p=1|2", lp_normalization},
    {"LRN", "alpha beta bias size", local_response_normalization},
};

}  // namespace
}  // namespace circlet::onnx
