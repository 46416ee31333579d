// What detectors do with boxes: suppressing those that overlap, and sampling images inside them.
#include "formats/onnx/converter.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

// Circle's operator takes one class of one image, and pads its answer to the most that was asked for.
Array suppress(const Source& n) {
  Array boxes = reals(n.input());
  const Array scores = reals(n.input(1));
  require(boxes.rank() == 3 && scores.rank() == 3, "the boxes and the scores need 3 axes");
  if (n.flag("center_point_box")) {
    const Array centres = slice(boxes, {{2, 0, 2}}), halves = slice(boxes, {{2, 2, 4}}) * 0.5;
    boxes = concat({centres - halves, centres + halves}, 2);
  }
  const auto setting = [&](int position, double otherwise) {
    return n.optional(position) ? reshape(n.input(position), {}) : number(n.emitter, otherwise);
  };
  const Array most = scalar(n.emitter, n.optional(2) ? setting(2, 0).elements()[0] : 0);
  const Array count = clamp(most, 0, scalar(n.emitter, boxes.size(1)));
  // ONNX keeps a box whose overlap equals the threshold, and Circle drops it.
  using Float = std::numeric_limits<float>;
  const Array overlap = minimum(setting(3, 0) * (1 + Float::epsilon()) + Float::min(), 1);

  Arrays found;
  for (int image = 0; image < scores.fixed_size(0); ++image) {
    for (int kind = 0; kind < scores.fixed_size(1); ++kind) {
      const std::vector<Value*> answer =
          n.emitter.add_node(Code::NON_MAX_SUPPRESSION_V4,
                             {pick(boxes, 0, image).plain(), pick(pick(scores, 0, image), 0, kind).plain(),
                              count.value(), overlap.value(), setting(4, -Float::infinity()).value()});
      const Array chosen = slice({n.emitter, answer[0]}, {{0, 0, Size::element_of(answer[1], 0)}});
      found.push_back(pad(unsqueeze(chosen, 1), {0, 0, 2, 0}) + vector_of(n.emitter, {image, kind, 0}));
    }
  }
  return cast(concat(found, 0), Element::INT64);
}

// Reads images at real coordinates. The result has the shape that they broadcast to, and then the channels.
class Sampler {
 public:
  Sampler(Array images, Array image_indices) : emitter_(images.emitter()), images_(image_indices) {
    require(reals(images).rank() == 4, "only images with 4 axes are supported");
    pixels_ = merge_axes(transpose(images, {0, 2, 3, 1}), 0, 3);
    height = real_scalar(emitter_, images.size(2));
    width = real_scalar(emitter_, images.size(3));
  }

  Array height;
  Array width;

  // At whole coordinates, times a weight. Outside the image it is zero.
  Array pixel(Array y, Array x, Term weight) const {
    const Array row = clamp(y, 0, height - 1), column = clamp(x, 0, width - 1);
    const auto whole = [](Array real) { return cast(real, Element::INT32); };
    const Array position = (images_ * whole(height) + whole(row)) * whole(width) + whole(column);
    const Array is_inside =
        apply(Code::LOGICAL_AND, apply(Code::EQUAL, row, y), apply(Code::EQUAL, column, x));
    return gather(pixels_, 0, position) * unsqueeze(where(is_inside, weight, 0), -1);
  }

  Array bilinear(Array y, Array x, Term weight = 1) const {
    const Array top = apply(Code::FLOOR, y), left = apply(Code::FLOOR, x);
    const Array lower = (y - top) * weight, upper = weight - lower, right = x - left;
    return pixel(top, left, upper * (1 - right)) + pixel(top, left + 1, upper * right) +
           pixel(top + 1, left, lower * (1 - right)) + pixel(top + 1, left + 1, lower * right);
  }

 private:
  Emitter& emitter_;
  Array images_;
  Array pixels_;
};

Array grid_sample(const Source& n) {
  const Array grid = reals(n.input(1)).arranged(all_axes(n.input(1).rank()));
  require(grid.rank() == 4, "only images with 4 axes are supported");
  const Sampler sampler(n.input(), along(indices_below(n.emitter, grid.size(0)), 0, 3));
  const auto coordinate = [&](int index, Array size) {
    const Array unit = pick(grid, 3, index) + 1;
    const Array at = n.flag("align_corners") ? unit * 0.5 * (size - 1) : (unit * size - 1) * 0.5;
    return n.text("padding_mode") == "border" ? clamp(at, 0, size - 1) : at;
  };
  const Array y = coordinate(1, sampler.height), x = coordinate(0, sampler.width);
  const bool is_nearest = n.text("mode") == "nearest";
  return move_axis(
      is_nearest ? sampler.pixel(apply(Code::ROUND, y), apply(Code::ROUND, x), 1) : sampler.bilinear(y, x), 3,
      1);
}

// Samples each box on a grid, and averages the samples of each cell.
Array roi_align(const Source& n) {
  require(n.integer("sampling_ratio", 0) > 0,
          "a sampling_ratio of 0, which adapts to each box, is not supported");
  const int ratio = n.count("sampling_ratio");
  const bool is_aligned =
      n.text("coordinate_transformation_mode", n.opset < 16 ? "" : "half_pixel") == "half_pixel";
  const Array corners = reals(n.input(1)) * n.real("spatial_scale", 1) - (is_aligned ? 0.5 : 0);
  const Sampler sampler(n.input(), along(cast(n.input(2), Element::INT32), 0, 3));
  const auto coordinate = [&](int index, const char* cells) {
    const int samples = checked_int(int64_t{n.count(cells, 1)} * ratio);
    const Array start = slice(corners, {{1, index, index + 1}}),
                length = slice(corners, {{1, index + 2, index + 3}}) - start;
    const Array shares = (cast(indices_below(n.emitter, samples), Element::FLOAT32) + 0.5) / samples;
    return start + (is_aligned ? length : maximum(length, 1)) * shares;
  };
  const Array y = unsqueeze(coordinate(1, "output_height"), 2),
              x = unsqueeze(coordinate(0, "output_width"), 1);
  // Up to one pixel outside the image, a sample takes the nearest edge.
  const auto counts = [](Array at, Array size) { return where(at < -1, 0, where(at > size, 0, 1)); };
  const Array samples = sampler.bilinear(clamp(y, 0, sampler.height - 1), clamp(x, 0, sampler.width - 1),
                                         counts(y, sampler.height) * counts(x, sampler.width));
  const Operation pool{Code::AVERAGE_POOL_2D,
                       {{"padding", Padding::VALID},
                        {"stride_h", ratio},
                        {"stride_w", ratio},
                        {"filter_height", ratio},
                        {"filter_width", ratio}}};
  return {n.emitter, n.emitter.add(pool, {samples.plain()}), {0, 2, 3, 1}};
}

const Converter kConvertersForDetection[]{
    {"NonMaxSuppression", "center_point_box", suppress},
    {"GridSample", "align_corners mode=linear|bilinear|nearest padding_mode=zeros|border", grid_sample},
    {"RoiAlign",
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg output_height output_width "
     "sampling_ratio spatial_scale",
     roi_align},
};

}  // namespace
}  // namespace circlet::onnx
