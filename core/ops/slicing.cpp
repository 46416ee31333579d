// Operators that read or overwrite a box of a tensor.
#include "ops/sizes.h"
#include "ops/view.h"
#include "ops/widening.h"
#include "support/checked.h"

namespace circlet {
namespace {

// A size of −1 means "to the end".
std::vector<Shape> slice_shape(const Call& call) {
  const Shape& input = call.operand(0).shape();
  const auto begins = known_integers(call, "begin", input.rank());
  const auto sizes = known_integers(call, "size", input.rank());
  if (!sizes) return {dynamic_shape(input.rank())};
  Shape shape = Shape::of(*sizes);
  for (int axis = 0; begins && axis < input.rank(); ++axis) {
    if (input[axis] == kDynamic) continue;
    const int64_t begin = (*begins)[axis];
    if (begin < 0 || begin > input[axis] - std::max(shape[axis], 0)) {
      fail("a slice from {} of size {} does not fit axis {} of {}", begin, shape[axis], axis,
           to_string(input));
    }
    if (shape[axis] == kDynamic) shape[axis] = static_cast<int>(input[axis] - begin);
  }
  return {shape};
}

const Operator kSlice{
    .code = Code::SLICE,
    .operands = {"input", operand::parameter("begin"), operand::parameter("size")},
    .shape = slice_shape,
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      const std::vector<int64_t> begins = call.operand("begin").integers();
      View view = call.operand(0);
      for (int axis = 0; axis < view.shape.rank(); ++axis) {
        view = view.sliced(axis, begins[axis], call.result().shape()[axis]);
      }
      return Moves().copy(view, call.result());
    }),
};

// StridedSlice is Python's x[a:b:c, i, None, ...]. Bit n of a mask says what entry n is.
class Subscript {
 public:
  explicit Subscript(const Call& call) : options_(call.options()), input_(call.operand(0).shape()) {
    const int entries = expect_rank(call, "begin", 1)[0];
    if (entries == kDynamic) {
      shape = Shape::unranked();
      return;
    }
    require(entries < 32, "it has {} entries, but its masks have only 31 bits", entries);
    begins_ = known_integers(call, "begin", entries);
    ends_ = known_integers(call, "end", entries);
    steps_ = known_integers(call, "strides", entries);

    for (int entry = 0; entry < entries; ++entry) {
      if (is_set("ellipsis_mask", entry)) {
        int later_axes = 0;
        for (int later = entry + 1; later < entries; ++later) later_axes += !is_set("new_axis_mask", later);
        keep_axes_before(input_.rank() - later_axes);
      } else if (is_set("new_axis_mask", entry)) {
        shape.push_back(1);
      } else {
        ranges.push_back(range_of(entry, input_[static_cast<int>(ranges.size())]));
        if (!is_set("shrink_axis_mask", entry)) shape.push_back(ranges.back().count);
      }
    }
    keep_axes_before(input_.rank());
  }

  struct Range {
    int64_t first = 0;
    int count = kDynamic;
    int64_t step = 1;
  };

  std::vector<Range> ranges;  // One an axis of the input.
  Shape shape;

 private:
  bool is_set(std::string_view mask, int entry) const { return (options_.integer(mask) >> entry & 1) != 0; }

  void keep_axes_before(int limit) {
    for (int axis = static_cast<int>(ranges.size()); axis < limit; ++axis) {
      ranges.push_back({0, input_[axis]});
      shape.push_back(input_[axis]);
    }
  }

  Range range_of(int entry, int size) const {
    const bool from_start = is_set("begin_mask", entry);
    const bool to_end = is_set("end_mask", entry);
    const bool shrinks = is_set("shrink_axis_mask", entry);
    const bool offset = options_.flag("offset");
    if (size == kDynamic || !steps_ || (!begins_ && (!from_start || offset)) ||
        (!ends_ && !to_end && !shrinks)) {
      return {};
    }
    const auto read = [&](const auto& list) {
      return list ? std::clamp<int64_t>((*list)[entry], -INT32_MAX, INT32_MAX) : 0;
    };
    const int64_t step = read(steps_);
    require(step != 0, "the stride of entry {} is 0", entry);

    const auto wrapped = [&](int64_t index) { return index < 0 ? index + size : index; };
    if (shrinks) return {checked_index(from_start ? 0 : wrapped(read(begins_)), size), 1};
    // The walk starts and stops within these.
    const int64_t start = step > 0 ? 0 : size - 1;
    const int64_t stop = step > 0 ? size : -1;
    const auto clamped = [&](int64_t index) {
      return std::clamp(index, std::min(start, stop), std::max(start, stop));
    };
    const int64_t first = from_start ? start : clamped(wrapped(read(begins_)));
    const int64_t last = to_end ? stop : clamped(wrapped(read(ends_) + (offset ? first : 0)));
    const int64_t distance = std::max<int64_t>(0, step > 0 ? last - first : first - last);
    return {first, static_cast<int>(divide_up(distance, std::abs(step))), step};
  }

  const Options& options_;
  const Shape& input_;
  std::optional<std::vector<int64_t>> begins_;
  std::optional<std::vector<int64_t>> ends_;
  std::optional<std::vector<int64_t>> steps_;
};

const Operator kStridedSlice{
    .code = Code::STRIDED_SLICE,
    .operands = {"input", operand::parameter("begin"), operand::parameter("end"),
                 operand::parameter("strides")},
    .shape = [](const Call& call) -> std::vector<Shape> { return {Subscript(call).shape}; },
    .quantization = Role::kMovesValues,
    .kernel = moving([](const Call& call) -> Run {
      View view = call.operand(0);
      int axis = 0;
      for (const auto [first, count, step] : Subscript(call).ranges)
        view = view.sliced(axis++, first, count, step);
      return Moves().copy(view, {call.result(), view.shape});
    }),
};

// The start is moved as far as is needed for the update to fit.
Run update_slice(const Call& call) {
  const Slot& update = call.operand("update");
  Slot& result = call.result();
  const View whole = result;
  Shape room = result.shape();
  for (int axis = 0; axis < room.rank(); ++axis) {
    room[axis] -= update.shape()[axis];
    require(room[axis] >= 0, "the update is larger than the input along axis {}", axis);
  }
  const size_t bytes = common_element_bytes(update, result);
  const kernels::StridedCopy paste({update.shape(), {View(update).strides, whole.strides}}, bytes);
  return [=, keep = copy_elements(call), &update, &result, &start = call.operand("start")] {
    keep();
    int64_t offset = 0;
    for (int axis = 0; axis < room.rank(); ++axis) {
      offset += std::clamp<int64_t>(start.values<int64_t>()[axis], 0, room[axis]) * whole.strides[axis];
    }
    if (update.byte_size > 0) paste.run(update.data, result.data + offset * bytes);
  };
}

const Operator kDynamicUpdateSlice{
    .code = Code::DYNAMIC_UPDATE_SLICE,
    .operands = {"input", "update", operand::indices("start")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      const Shape& input = call.operand(0).shape();
      expect_rank(call, "update", input.rank());
      expect_shape(call, "start", {input.rank()});
      return {input};
    },
    .quantization = Role::kMovesValues,
    .kernel = moving(update_slice),
};

}  // namespace
}  // namespace circlet
