// Operators that make tensors, tell of their shapes, or give them other shapes.
#include <algorithm>

#include "formats/onnx/converter.h"
#include "support/checked.h"

namespace circlet::onnx {
namespace {

Array constant_of(const Source& n) {
  if (n.has("value")) return n.tensor("value");
  if (n.has("value_float")) return number(n.emitter, n.real("value_float", 0));
  if (n.has("value_int")) return constant(n.emitter, Tensor::scalar(n.integer("value_int")));
  if (n.has("value_floats")) return constant(n.emitter, Tensor::list(n.attribute("value_floats").reals));
  require(n.has("value_ints"), "it has no value");
  return constant(n.emitter, Tensor::list(n.integers("value_ints")));
}

Array filled(const Source& n) {
  const Array value = n.has("value") ? reshape(n.tensor("value"), {}) : number(n.emitter, 0);
  return expand(value, n.sizes("shape", 0));
}

Array shape_of(const Source& n) {
  const Sizes& sizes = n.input().sizes();
  const auto position = [&, rank = std::ssize(sizes)](const char* name, int64_t otherwise) {
    const int64_t index = n.integer(name, otherwise);
    return sizes.begin() + std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const auto first = position("start", 0), end = std::max(first, position("end", INT64_MAX));
  return cast(vector_of(n.emitter, {first, end}), Element::INT64);
}

// A size of 0 keeps the input's, unless `allowzero` is set.
Array reshape_to(const Source& n) {
  const Array x = n.input();
  Sizes sizes = n.sizes("shape", 1);
  for (int axis = 0; !n.flag("allowzero") && axis < std::min<int64_t>(x.rank(), std::ssize(sizes)); ++axis) {
    Size& size = sizes[axis];
    if (size == 0) {
      size = x.size(axis);
    } else if (!size.is_known() && !size.is_axis && !n.emitter.is_made_of_sizes(size.source)) {
      const Array given = vector_of(n.emitter, {size});
      size = where(apply(Code::EQUAL, given, 0), vector_of(n.emitter, {x.size(axis)}), given).elements()[0];
    }
  }
  return reshape(x, sizes);
}

Array flatten(const Source& n) {
  const Array x = n.input();
  const int axis = n.integer("axis", 1) == x.rank() ? x.rank() : x.axis(n.integer("axis", 1));
  const std::span sizes(x.sizes());
  return reshape(x, {product(n.emitter, sizes.first(axis)), product(n.emitter, sizes.subspan(axis))});
}

Array squeeze_axes(const Source& n) {
  Array x = n.input();
  Axes axes = n.axes("axes", 1, x.rank());
  if (axes.empty()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.fixed_size(axis) == 1) axes.push_back(axis);
    }
  }
  std::ranges::sort(axes, std::greater());
  for (const int axis : axes) x = squeeze(x, axis);
  return x;
}

Array unsqueeze_axes(const Source& n) {
  Array x = n.input();
  Axes axes = n.axes("axes", 1, checked_int(x.rank() + std::ssize(n.integers("axes", 1))));
  std::ranges::sort(axes);
  for (const int axis : axes) x = unsqueeze(x, axis);
  return x;
}

Array transposed(const Source& n) {
  const int rank = n.input().rank();
  const Axes reversed = all_axes(rank) | std::views::reverse | std::ranges::to<Axes>();
  return transpose(n.input(), n.has("perm") ? n.axes("perm", -1, rank) : reversed);
}

Array tile(const Source& n) {
  const Array x = n.input();
  const Sizes repeats = n.sizes("repeats", 1);
  require(std::ssize(repeats) == x.rank(), "it needs one count for each of the {} axes", x.rank());
  Axes repeated = all_axes(x.rank());
  std::erase_if(repeated, [&](int axis) { return repeats[axis] == 1; });
  if (repeated.empty()) return x;
  return x.with(n.emitter.add(Code::TILE, {x.value(), n.emitter.vector_of(permuted(repeats, x.order()))}),
                repeated);
}

// start + i × delta. Circle's Range refuses steps that lead away from the limit, where ONNX's is empty.
Array range(const Source& n) {
  const Array start = reshape(n.input(0), {}), limit = reshape(n.input(1), {}),
              delta = reshape(n.input(2), {});

  const bool counts = is_integer(start.element());
  if (counts && start.is(0) && delta.is(1) && limit.elements()[0].is_axis)
    return cast(indices_below(n.emitter, limit.elements()[0]), start.element());
  const Array steps =
      counts ? 0 - apply(Code::FLOOR_DIV, cast(start - limit, Element::INT32), cast(delta, Element::INT32))
             : apply(Code::CEIL, (limit - start) / delta);
  const Array indices = indices_below(n.emitter, maximum(cast(steps, Element::INT32), 0).elements()[0]);
  return cast(indices, start.element()) * delta + start;
}

// Each element's column minus its row, in the last two axes.
Array diagonal_numbers(Array x) {
  return indices_below(x.emitter(), x.size(-1)) - unsqueeze(indices_below(x.emitter(), x.size(-2)), 1);
}

Array triangle(const Source& n) {
  const Array x = n.input();
  const Array k =
      n.optional(1) ? scalar(n.emitter, reshape(n.input(1), {}).elements()[0]) : scalar(n.emitter, 0);
  return where(n.flag("upper", true) ? diagonal_numbers(x) < k : diagonal_numbers(x) > k, 0, x);
}

Array eye_like(const Source& n) {
  const Element element =
      n.has("dtype") ? working_element(element_for(n.integer("dtype"))) : n.input().element();
  return cast(apply(Code::EQUAL, diagonal_numbers(n.input()), checked_int(n.integer("k", 0))), element);
}

// In DCR mode, the channels of a block are ordered as Circle's are. CRD has the channel outermost.
Array reorder_channels(Array x, int first, int second) {
  const Array table = reshape(indices_below(x.emitter(), int64_t{first} * second), {first, second});
  return gather(x, 1, reshape(transpose(table, {1, 0}), {-1}));
}

Array move_blocks(Code code, const Source& n) {
  require(n.input().rank() == 4, "it needs 4 axes");
  const int block = n.count("blocksize"), cells = checked_int(int64_t{block} * block);
  const bool is_crd = n.text("mode") == "CRD", unpacks = code == Code::DEPTH_TO_SPACE;
  Array x = n.input().arranged({0, 2, 3, 1});
  if (is_crd && unpacks) x = reorder_channels(x, x.fixed_size(1) / cells, cells);
  const Array y = x.with(n.emitter.add({code, {{"block_size", block}}}, {x.value()}), {1, 2, 3});
  return is_crd && !unpacks ? reorder_channels(y, cells, x.fixed_size(1)) : y;
}

Results dropout(const Source& n) {
  require(n.opset < 7 ? n.flag("is_test") : !n.optional(2) || n.input(2).is(0),
          "training mode is not supported");
  const Element mask = n.opset < 10 ? n.input().element() : Element::BOOL;
  return Arrays{n.input(), n.gives(1) ? expand(number(n.emitter, 1, mask), n.input().sizes()) : Array()};
}

const Converter kConvertersForShapes[]{
    {"Constant", "value value_float value_floats value_int value_ints", constant_of},
    {"ConstantOfShape", "value", filled},
    {"Range", "stash_type", range},
    {"EyeLike", "dtype k", eye_like},
    {"Trilu", "upper", triangle},
    {"Identity", "", [](const Source& n) { return n.item(0); }},
    {"Dropout", "is_test ratio seed", dropout},
    {"If", "else_branch then_branch", nullptr},
    {"Shape", "end start", shape_of},
    {"Size", "",
     [](const Source& n) {
       return cast(scalar(n.emitter, product(n.emitter, n.input().sizes())), Element::INT64);
     }},
    {"Reshape", "allowzero", reshape_to},
    {"Flatten", "axis", flatten},
    {"Squeeze", "axes", squeeze_axes},
    {"Unsqueeze", "axes", unsqueeze_axes},
    {"Transpose", "perm", transposed},
    {"Expand", "", [](const Source& n) { return expand(n.input(), n.sizes("shape", 1)); }},
    {"Tile", "", tile},
    {"DepthToSpace", "blocksize mode=DCR|CRD", std::bind_front(move_blocks, Code::DEPTH_TO_SPACE)},
    {"SpaceToDepth", "blocksize mode=DCR|CRD", std::bind_front(move_blocks, Code::SPACE_TO_DEPTH)},
};

}  // namespace
}  // namespace circlet::onnx
