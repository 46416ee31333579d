// Operators that cut tensors, join them and pad them; and sequences, which are lists of such pieces.
#include <algorithm>

#include "formats/onnx/converter.h"
#include "support/checked.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

Array slice_of(const Source& n) {
  const Sizes starts = n.sizes("starts", 1), ends = n.sizes("ends", 2);
  const std::vector<int64_t> axes = n.integers("axes", 3), steps = n.integers("steps", 4);
  const auto fits = [&](size_t count) { return count == 0 || count == starts.size(); };
  require(ends.size() == starts.size() && fits(axes.size()) && fits(steps.size()),
          "its lists differ in length");
  std::vector<Range> ranges;
  for (size_t i = 0; i < starts.size(); ++i)
    ranges.push_back(
        {axes.empty() ? std::ssize(ranges) : axes[i], starts[i], ends[i], steps.empty() ? 1 : steps[i]});
  return slice(n.input(), ranges);
}

// `count` pieces of one length, but for the last, which takes what is left.
Arrays split_evenly(Array x, int64_t axis, int64_t count, const Size& length) {
  require(count > 0 && count <= limits::kOperators, "it cannot make {} pieces", count);
  Sizes sizes(count, length);
  sizes.back() = -1;
  return split(x, axis, sizes);
}

Arrays split_of(const Source& n) {
  const Array x = n.input();
  const int axis = x.axis(n.integer("axis", 0)), count = n.output_count();
  if (n.has("split") || n.optional(1)) return split(x, axis, n.sizes("split", 1));
  require(count > 0 && n.integer("num_outputs", count) == count,
          "'num_outputs' is not the number of outputs");
  return split_evenly(x, axis, count,
                      ((vector_of(n.emitter, {x.size(axis)}) + (count - 1)) / count).elements()[0]);
}

// The modes that repeat elements are a Gather along each padded axis.
Array repeating_pad(Array x, int axis, Array before, Array after, std::string_view mode) {
  const Array size = vector_of(x.emitter(), {x.size(axis)});
  const Array positions = indices_below(x.emitter(), (before + size + after).elements()[0]) - before;
  if (mode == "edge") return gather(x, axis, clamp(positions, 0, size - 1));
  if (mode == "wrap") return gather(x, axis, apply(Code::FLOOR_MOD, positions, size));
  const Array period = maximum((size - 1) * 2, 1), phase = apply(Code::FLOOR_MOD, positions, period);
  return gather(x, axis, minimum(phase, period - phase));
}

Array pad_of(const Source& n) {
  Array x = n.input();
  const Axes axes = n.optional(3) ? n.axes("axes", 3, x.rank()) : all_axes(x.rank());
  const Sizes pads = n.sizes("pads", 1);
  require(pads.size() == 2 * axes.size(), "it needs two amounts for each of {} axes", axes.size());

  // Negative amounts remove elements, before the others add any.
  Sizes amounts(2 * x.rank(), 0);
  bool can_mirror = true;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const Array both = vector_of(n.emitter, {pads[i], pads[axes.size() + i]});
    const Sizes added = maximum(both, 0).elements(), removed = maximum(0 - both, 0).elements();
    if (removed != Sizes{0, 0}) {
      const Array end = vector_of(n.emitter, {x.size(axis)}) - vector_of(n.emitter, {removed[1]});
      x = slice(x, {{axis, removed[0], end.elements()[0]}});
    }
    std::ranges::copy(added, amounts.begin() + 2 * axis);
    can_mirror &=
        !x.size(axis).is_known() || std::max(added[0].number, added[1].number) < x.size(axis).number;
  }

  const std::string_view mode = n.text("mode", "constant");
  if (mode == "constant")
    return pad(x, amounts,
               n.has("value") ? number(n.emitter, n.real("value", 0), x.element()) : n.optional(2));
  if (mode == "reflect" && can_mirror) return pad(x, amounts, {}, Code::MIRROR_PAD);
  for (const int axis : axes) {
    const Size &before = amounts[2 * axis], &after = amounts[2 * axis + 1];
    if (before != 0 || after != 0)
      x = repeating_pad(x, axis, vector_of(n.emitter, {before}), vector_of(n.emitter, {after}), mode);
  }
  return x;
}

Item sequence_of(Arrays arrays) { return std::make_shared<const Arrays>(std::move(arrays)); }

Item split_to_sequence(const Source& n) {
  const Array x = n.input(), lengths = n.optional(1);
  const int axis = x.axis(n.integer("axis", 0));
  if (lengths && lengths.rank() > 0) return sequence_of(split(x, axis, n.sizes("split", 1)));
  const int length = lengths ? checked_int(n.integers("split", 1)[0]) : 1;
  require(length > 0, "a piece cannot have the length {}", length);
  Arrays pieces = split_evenly(x, axis, divide_up(x.fixed_size(axis), length), length);
  if (!lengths && !n.flag("keepdims", true)) {
    for (Array& piece : pieces) piece = squeeze(piece, axis);
  }
  return sequence_of(std::move(pieces));
}

Array sequence_at(const Source& n) {
  const std::vector<int64_t> position = n.integers("position", 1);
  const int64_t length = std::ssize(n.sequence());
  require(position.size() == 1 && position[0] >= -length && position[0] < length,
          "the position is outside the sequence");
  return n.sequence()[(position[0] + length) % length];
}

const Converter kConverters[]{
    {"Slice", "axes ends starts", slice_of},
    {"Split", "axis num_outputs split", split_of},
    {"Concat", "axis", [](const Source& n) { return concat(n.inputs(), n.integer("axis")); }},
    {"Pad", "mode=constant|reflect|edge|wrap pads value", pad_of},
    {"SplitToSequence", "axis keepdims", split_to_sequence},
    {"SequenceConstruct", "", [](const Source& n) { return sequence_of(n.inputs()); }},
    {"SequenceAt", "", sequence_at},
    {"SequenceLength", "",
     [](const Source& n) { return number(n.emitter, n.sequence().size(), Element::INT64); }},
    {"ConcatFromSequence", "axis new_axis",
     [](const Source& n) { return (n.flag("new_axis") ? stack : concat)(n.sequence(), n.integer("axis")); }},
};

}  // namespace
}  // namespace circlet::onnx
