// Operators that read or write by index. In ONNX, a negative index counts from the end.
#include <algorithm>

#include "formats/onnx/converter.h"

namespace circlet::onnx {
namespace {

// An index that is out of range stays so, and is reported when the model runs.
Array wrapped(Array indices, Array sizes) {
  require(is_integer(indices.element()), "the indices are {}", name_of(indices.element()));
  if (indices.is_constant() && std::ranges::all_of(indices.constant("indices").integers(),
                                                   [](int64_t i) { return i >= 0 && i <= INT32_MAX; }))
    return cast(indices, Element::INT32);
  return where(indices < 0, indices + cast(sizes, indices.element()), indices);
}

Array gather_of(const Source& n) {
  const Array x = n.input(), indices = n.input(1);
  const int axis = x.axis(n.integer("axis", 0));
  // A slice is simpler for runtimes, and needs no size to count from the end.
  if (indices.is_constant() && indices.rank() == 0 && is_integer(indices.element()))
    return pick(x, axis, indices.elements()[0].number);
  return gather(x, axis, wrapped(indices, scalar(n.emitter, x.size(axis))));
}

// The position along `axis` of each element of an array of these sizes.
Array positions(Emitter& emitter, const Sizes& sizes, int axis) {
  return expand(along(indices_below(emitter, sizes[axis]), axis, static_cast<int>(sizes.size())), sizes);
}

// For GatherElements and ScatterElements: all the coordinates of each element, along a new last axis.
Array element_coordinates(const Source& n) {
  const Array x = n.input(), indices = n.input(1);
  require(indices.rank() == x.rank(), "the indices need as many axes as the data");
  const int axis = x.axis(n.integer("axis", 0));
  Arrays coordinates;
  for (int i = 0; i < x.rank(); ++i) {
    coordinates.push_back(i == axis ? wrapped(indices, scalar(n.emitter, x.size(axis)))
                                    : positions(n.emitter, indices.sizes(), i));
  }
  const Element element = coordinates[axis].element();
  for (Array& coordinate : coordinates) coordinate = cast(coordinate, element);
  return stack(coordinates, -1);
}

// For GatherND and ScatterND: the given coordinates, after those of the batch axes.
Array listed_coordinates(const Source& n) {
  const Array x = n.input(), indices = n.input(1);
  const int64_t batch_axes = n.integer("batch_dims", 0), count = indices.fixed_size(-1);
  require(batch_axes >= 0 && batch_axes < indices.rank() && batch_axes + count <= x.rank(),
          "the indices have too many coordinates");
  const auto first = x.sizes().begin() + batch_axes;
  const Array given = wrapped(indices, vector_of(n.emitter, {first, first + count}));
  Sizes sizes = indices.sizes();
  sizes.back() = 1;
  Arrays coordinates;
  for (int axis = 0; axis < batch_axes; ++axis)
    coordinates.push_back(cast(positions(n.emitter, sizes, axis), given.element()));
  coordinates.push_back(given);
  return concat(coordinates, -1);
}

Array gather_at(Array x, Array coordinates) {
  return {x.emitter(), x.emitter().add(Code::GATHER_ND, {x.plain(), coordinates.plain()})};
}

// Circle's ScatterNd adds its updates to zeros. Scattering ones tells where they went, and how many to a
// place.
Array scatter_at(const Source& n, Array coordinates) {
  const Array x = n.input();
  const Element element = x.element() == Element::BOOL ? Element::INT32 : x.element();
  const auto scattered = [&](Array updates) {
    const std::vector operands{cast(coordinates, Element::INT32).plain(), updates.plain(),
                               n.emitter.vector_of(x.sizes())};
    return Array(n.emitter, n.emitter.add(Code::SCATTER_ND, operands), all_axes(x.rank()), x.sizes());
  };
  const Array sums = scattered(cast(n.input(2), element));
  if (n.text("reduction") == "add") return x + sums;
  const Array counts = scattered(expand(number(n.emitter, 1, element), n.input(2).sizes()));
  const Array means = apply(is_integer(element) ? Code::FLOOR_DIV : Code::DIV, sums, maximum(counts, 1));
  return where(counts > 0, cast(means, x.element()), x);
}

Array scatter_elements(const Source& n) { return scatter_at(n, element_coordinates(n)); }

Array one_hot(const Source& n) {
  const Array depth = reshape(cast(n.input(1), Element::INT32), {}), values = reshape(n.input(2), {2});
  const Array indices = wrapped(cast(n.input(), Element::INT64), depth);
  const Array classes = cast(indices_below(n.emitter, depth.elements()[0]), indices.element());
  const Array hot =
      where(apply(Code::EQUAL, unsqueeze(indices, -1), classes), pick(values, 0, 1), pick(values, 0, 0));
  return move_axis(hot, -1, n.integer("axis", -1));
}

// [count, rank]: the coordinates of the elements that are not zero.
Array coordinates_of_nonzero(Array x) {
  return {x.emitter(), x.emitter().add(Code::WHERE, {cast(x, Element::BOOL).plain()})};
}

Array compress(const Source& n) {
  const Array x = n.has("axis") ? n.input() : reshape(n.input(), {-1});
  return gather(x, n.integer("axis", 0), squeeze(coordinates_of_nonzero(n.input(1)), 1));
}

const Converter kConvertersForIndexing[]{
    {"Gather", "axis", gather_of},
    {"GatherElements", "axis", [](const Source& n) { return gather_at(n.input(), element_coordinates(n)); }},
    {"GatherND", "batch_dims", [](const Source& n) { return gather_at(n.input(), listed_coordinates(n)); }},
    {"Scatter", "axis", scatter_elements},
    {"ScatterElements", "axis reduction=none|add", scatter_elements},
    {"ScatterND", "reduction=none|add", [](const Source& n) { return scatter_at(n, listed_coordinates(n)); }},
    {"OneHot", "axis", one_hot},
    {"NonZero", "", [](const Source& n) { return transpose(coordinates_of_nonzero(n.input()), {1, 0}); }},
    {"Compress", "axis", compress},
};

}  // namespace
}  // namespace circlet::onnx
