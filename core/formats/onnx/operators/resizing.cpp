// Resize and Upsample. Where Circle's two resizes do not sample at the same places, the model works out the
// places itself and gathers from them; with fixed sizes, all that arithmetic folds into tables.
#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/onnx/converter.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

Size whole(Array x) { return cast(x, Element::INT32).elements()[0]; }
std::optional<float> known(Array x) {
  return x.is_constant() ? std::optional(x.constant("").reals()[0]) : std::nullopt;
}

struct ResizedAxis {
  int axis;
  Size input;
  Size output;
  Array scale;
  bool is_exact;  // The scale is output / input.

  std::optional<int> whole_scale() const {
    const std::optional<float> factor = known(scale);
    return factor >= 1 && factor < 1 << 20 && factor == std::floor(*factor) ? std::optional<int>(*factor)
                                                                            : std::nullopt;
  }
};

ResizedAxis scaled_axis(Array x, int axis, Array scale, float rounding = 0) {
  ResizedAxis resized{axis, x.size(axis), 0, scale};
  const Array length = real_scalar(x.emitter(), resized.input) * scale;
  require(!known(scale) || known(scale) > 0, "a scale is not positive");
  require(!known(length) || known(length) < 0x1p31F, "the result is too large");
  resized.output = known(scale) == 1 ? resized.input : whole(length + rounding);
  resized.is_exact = resized.whole_scale() || known(length) == resized.output.number;
  return resized;
}

class Resizer {
 public:
  explicit Resizer(const Source& n)
      : n_(n),
        mode_(n.text("mode", "nearest")),
        places_(n.opset < 11 ? "asymmetric" : n.text("coordinate_transformation_mode", "half_pixel")),
        rounding_(n.opset < 11 ? "floor" : n.text("nearest_mode", "round_prefer_floor")) {}

  Array resize() const {
    Array x = n_.input();
    std::vector<ResizedAxis> axes = resized_axes();
    std::erase_if(axes, [](const ResizedAxis& axis) { return axis.input == axis.output && axis.is_exact; });
    require(places_ != "align_corners" || std::ranges::all_of(axes, &ResizedAxis::is_exact),
            "runtimes disagree on align_corners with a scale that gives no whole size; export it with sizes");
    if (const Array result = with_builtin(x, axes)) return result;
    for (const ResizedAxis& axis : axes)
      x = mode_ == "nearest" ? gather(x, axis.axis, nearest(axis)) : interpolate(x, axis);
    return x;
  }

 private:
  std::vector<ResizedAxis> resized_axes() const {
    const Array x = n_.input();
    const Axes axes = n_.has("axes") ? n_.axes("axes", -1, x.rank()) : all_axes(x.rank());
    std::vector<ResizedAxis> resized;
    if (!n_.optional(3) || n_.input(3).shape().count() == 0) {
      const Array scales = n_.has("scales") ? constant(n_.emitter, Tensor::list(n_.attribute("scales").reals))
                                            : n_.input(n_.opset < 11 ? 1 : 2);
      require(scales.shape() == Shape{static_cast<int>(axes.size())}, "it needs {} scales", axes.size());
      for (const int axis : axes)
        resized.push_back(scaled_axis(x, axis, pick(reals(scales), 0, std::ssize(resized))));
      return resized;
    }
    const Sizes sizes = n_.sizes("sizes", 3);
    require(sizes.size() == axes.size(), "it needs {} sizes", axes.size());
    const std::string_view policy = n_.text("keep_aspect_ratio_policy", "stretch");
    Array common;
    for (const int axis : axes) {
      const Size& size = sizes[resized.size()];
      require(size.number >= 0, "the size {} is negative", size.number);
      const Array scale = real_scalar(n_.emitter, size) / real_scalar(n_.emitter, x.size(axis));
      resized.push_back({axis, x.size(axis), size, scale, true});
      common = !common ? scale : policy == "not_larger" ? minimum(common, scale) : maximum(common, scale);
    }
    if (policy != "stretch") {
      for (ResizedAxis& axis : resized) axis = scaled_axis(x, axis.axis, common, 0.5F);
    }
    return resized;
  }

  // Where each output lies in the input.
  Array places(const ResizedAxis& axis) const {
    const Array i = cast(indices_below(n_.emitter, axis.output), Element::FLOAT32);
    const Array input = real_scalar(n_.emitter, axis.input), output = real_scalar(n_.emitter, axis.output);
    if (places_ == "asymmetric") return i / axis.scale;
    if (places_ == "align_corners") return i * (input - 1) / maximum(output - 1, 1);
    const Array centre = (i + 0.5) / axis.scale;
    if (places_ == "tf_half_pixel_for_nn") return centre;
    if (places_ == "pytorch_half_pixel") return where(output > 1, centre - 0.5, 0);
    if (places_ == "half_pixel") return centre - 0.5;
    return (input - output / axis.scale) * 0.5 + centre - 0.5;
  }

  Array clamped(Array indices, const ResizedAxis& axis) const {
    return clamp(cast(indices, Element::INT32), 0, scalar(n_.emitter, axis.input) - 1);
  }

  Array nearest(const ResizedAxis& axis) const {
    const Array at = places(axis);
    // Before opset 11, shrinking rounds up.
    if (n_.opset < 11) return clamped(where(axis.scale < 1, apply(Code::CEIL, at), at), axis);
    if (rounding_ == "round_prefer_floor") return clamped(apply(Code::CEIL, at - 0.5), axis);
    return clamped(rounding_ == "ceil" ? apply(Code::CEIL, at) : rounding_ == "floor" ? at : at + 0.5, axis);
  }

  // The weight of a tap at the distance d.
  Array weight_at(Array d) const {
    if (mode_ != "cubic") return maximum(1 - d, 0);
    const float a = n_.real("cubic_coeff_a", -0.75F);
    return where(d < 1, (d * (a + 2) - (a + 3)) * d * d + 1,
                 where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
  }

  // Gathers [outputs, taps] along the axis, and sums the weighted taps. Against aliasing, the kernel widens.
  Array interpolate(Array x, const ResizedAxis& axis) const {
    const bool widens = n_.flag("antialias");
    require(!widens || known(axis.scale) > 1e-6F, "antialiasing needs fixed sizes");
    const float squeeze = widens ? std::min(1.F, *known(axis.scale)) : 1;
    const int reach = static_cast<int>(std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze));
    const Array at = unsqueeze(places(axis), 1);
    const Array taps =
        apply(Code::FLOOR, at) + cast(indices_below(n_.emitter, 2 * reach) - (reach - 1), Element::FLOAT32);
    const Array indices = clamped(taps, axis);
    Array weights = weight_at(apply(Code::ABS, taps - at) * squeeze);
    if (n_.flag("exclude_outside"))
      weights = where(apply(Code::EQUAL, taps, cast(indices, Element::FLOAT32)), weights, 0);
    if (widens || n_.flag("exclude_outside")) weights = weights / reduce(Code::SUM, weights, {1});
    const Array terms = gather(reals(x), axis.axis, indices) * along(weights, axis.axis, x.rank() + 1);
    return reduce(Code::SUM, terms, {axis.axis + 1}, false);
  }

  // Whether Circle's nearest neighbours are the same: ⌊(i + centre) × input / output⌋, in float32.
  bool picks_alike(const ResizedAxis& axis, bool half_pixel) const {
    const bool repeats = places_ == "asymmetric"
                             ? rounding_ == "floor"
                             : places_.ends_with("half_pixel") && rounding_.starts_with("round");
    if (const std::optional<int> scale = axis.whole_scale(); scale && repeats)
      return half_pixel || std::has_single_bit<unsigned>(*scale);
    const Array i = cast(indices_below(n_.emitter, axis.output), Element::FLOAT32) + (half_pixel ? 0.5 : 0);
    const Array own = nearest(axis),
                theirs = clamped(
                    i * (real_scalar(n_.emitter, axis.input) / real_scalar(n_.emitter, axis.output)), axis);
    return own.is_constant() && theirs.is_constant() && own.constant("") == theirs.constant("");
  }

  std::optional<Operation> builtin_for(const std::vector<ResizedAxis>& axes) const {
    if (mode_ == "nearest") {
      for (const bool half_pixel : {false, true}) {
        if (std::ranges::all_of(axes, [&](const ResizedAxis& axis) { return picks_alike(axis, half_pixel); }))
          return Operation(Code::RESIZE_NEAREST_NEIGHBOR, {{"half_pixel_centers", half_pixel}});
      }
      return std::nullopt;
    }
    const auto samples_alike = [&](const ResizedAxis& axis) {
      if (n_.flag("antialias") && !(known(axis.scale) >= 1)) return false;
      if (places_ == "pytorch_half_pixel" && axis.output.number <= 1 && !(known(axis.scale) >= 2))
        return false;
      return axis.is_exact;
    };
    if (mode_ == "cubic" || places_ == "tf_half_pixel_for_nn" || !std::ranges::all_of(axes, samples_alike))
      return std::nullopt;
    reals(n_.input());
    return Operation(Code::RESIZE_BILINEAR, {{"align_corners", places_ == "align_corners"},
                                             {"half_pixel_centers", places_.contains("half_pixel")}});
  }

  // False if no operator of Circle's fits.
  Array with_builtin(Array x, const std::vector<ResizedAxis>& axes) const {
    const bool is_spatial = std::ranges::all_of(axes, [](const ResizedAxis& axis) { return axis.axis >= 2; });
    if (axes.empty() || !is_spatial || x.rank() > 4) return {};
    const std::optional<Operation> operation = builtin_for(axes);
    if (!operation) return {};
    Sizes sizes = x.sizes();
    for (const ResizedAxis& axis : axes) sizes[axis.axis] = axis.output;
    if (x.rank() == 3) sizes.push_back(1);
    const Array image = (x.rank() == 3 ? unsqueeze(x, 3) : x).arranged({0, 2, 3, 1});
    const Array result(
        n_.emitter, n_.emitter.add(*operation, {image.value(), n_.emitter.vector_of({sizes[2], sizes[3]})}),
        image.order(), sizes);
    return x.rank() == 3 ? squeeze(result, 3) : result;
  }

  const Source& n_;
  std::string_view mode_;
  std::string_view places_;
  std::string_view rounding_;
};

Array resize(const Source& n) { return Resizer(n).resize(); }

const Converter kConvertersForResizing[]{
    {"Resize",
     "antialias axes "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
     "asymmetric|tf_half_pixel_for_nn cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller mode=nearest|linear|cubic "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     resize},
    {"Upsample", "mode=nearest|linear scales", resize},
};

}  // namespace
}  // namespace circlet::onnx
