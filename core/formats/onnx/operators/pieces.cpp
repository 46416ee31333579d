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
  const Array size = scalar(x.emitter(), x.size(axis));
  const Array positions = indices_below(x.emitter(), (before + size + after).elements()[0]) - before;
  if (mode == "edge") return gather(x, axis, clamp(positions, 0, size - 1));
  if (mode == "wrap") return gather(x, axis, apply(Code::FLOOR_MOD, positions, size));
  const Array period = maximum((size - 1) * 2, 1), phase = apply(Code::FLOOR_MOD, positions, period);
  return gather(x, axis, minimum(phase, period - phase));
}

// The modes but "constant". The amounts are [before, after] for each axis.
Array pad_with_own_elements(Array x, const Sizes& amounts, std::string_view mode) {
  const auto can_mirror = [&](int axis) {
    const int64_t most = std::max(amounts[2 * axis].number, amounts[2 * axis + 1].number);
    return !x.size(axis).is_known() || most < x.size(axis).number;
  };
  if (mode == "reflect" && std::ranges::all_of(x.order(), can_mirror))
    return pad(x, amounts, {}, Code::MIRROR_PAD);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size &before = amounts[2 * axis], &after = amounts[2 * axis + 1];
    if (before != 0 || after != 0)
      x = repeating_pad(x, axis, scalar(x.emitter(), before), scalar(x.emitter(), after), mode);
  }
  return x;
}

// Negative amounts remove elements: after a constant is added, but before any are repeated.
Array pad_of(const Source& n) {
  const Axes axes = n.optional(3) ? n.axes("axes", 3, n.input().rank()) : all_axes(n.input().rank());
  const Sizes pads = n.sizes("pads", 1);
  require(pads.size() == 2 * axes.size(), "it needs two amounts for each of {} axes", axes.size());
  Sizes amounts(2 * n.input().rank(), 0);
  for (size_t i = 0; i < pads.size(); ++i) amounts[2 * axes[i % axes.size()] + i / axes.size()] = pads[i];
  const Sizes added = maximum(vector_of(n.emitter, amounts), 0).elements(),
              removed = maximum(0 - vector_of(n.emitter, amounts), 0).elements();
  const auto trimmed = [&](Array x) {
    std::vector<Range> ranges;
    for (const int axis : axes) {
      ranges.push_back({axis, removed[2 * axis]});
      if (const Size& last = removed[2 * axis + 1]; last != 0)
        ranges.back().end = (scalar(n.emitter, x.size(axis)) - scalar(n.emitter, last)).elements()[0];
    }
    return slice(x, ranges);
  };
  const std::string_view mode = n.text("mode", "constant");
  if (mode != "constant") return pad_with_own_elements(trimmed(n.input()), added, mode);
  const Array value =
      n.has("value") ? number(n.emitter, n.real("value", 0), n.input().element()) : n.optional(2);
  return trimmed(pad(n.input(), added, value));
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

const Converter kConvertersForPieces[]{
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
