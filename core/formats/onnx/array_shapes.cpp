// Giving arrays other shapes, with as few Transpose operators as may be.
#include <algorithm>

#include "formats/onnx/array.h"
#include "support/checked.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

// What −1 stands for among `sizes`, if the dynamic sizes on both sides cancel.
Size leftover(Array x, const Sizes& sizes) {
  Sizes unknown;
  int64_t whole = 1, taken = 1;
  for (const Size& size : x.sizes()) {
    size.is_known() ? void(whole = checked_multiply(whole, size.number)) : unknown.push_back(size);
  }
  for (const Size& size : sizes) {
    if (size.is_known()) {
      taken = checked_multiply(taken, std::abs(size.number));
    } else if (const auto same = std::ranges::find(unknown, size); same != unknown.end()) {
      unknown.erase(same);
    } else {
      return -1;
    }
  }
  require(taken != 0, "a shape cannot have both 0 and -1");
  if (unknown.empty()) return whole / taken;
  return unknown.size() == 1 && whole == taken ? unknown[0] : -1;
}

// Neighbouring axes before a reshape, and those after it that hold the same elements.
struct Group {
  Axes from;
  Axes to;
};

Axes long_axes_of(const Sizes& sizes) {
  Axes axes = all_axes(static_cast<int>(sizes.size()));
  std::erase_if(axes, [&](int axis) { return sizes[axis] == 1; });
  return axes;
}

// Takes the smallest group off the end of `rest`, if the sizes show where it starts.
std::optional<Group> take_last_group(Group& rest, const Sizes& from, const Sizes& to) {
  if (rest.from.empty() || rest.to.empty()) return std::nullopt;
  auto i = rest.from.end() - 1, j = rest.to.end() - 1;
  if (from[*i] != to[*j]) {
    // The number of a dynamic size is 0.
    for (int64_t a = from[*i].number, b = to[*j].number; a != b || a <= 0;) {
      if (a <= 0 || b <= 0 || (a < b ? i == rest.from.begin() : j == rest.to.begin())) return std::nullopt;
      a < b ? a = checked_multiply(a, from[*--i].number) : b = checked_multiply(b, to[*--j].number);
    }
  }
  Group group{{i, rest.from.end()}, {j, rest.to.end()}};
  rest.from.erase(i, rest.from.end());
  rest.to.erase(j, rest.to.end());
  return group;
}

void reverse(Group& group) {
  std::ranges::reverse(group.from);
  std::ranges::reverse(group.to);
}

std::vector<Group> groups_of(const Sizes& from, const Sizes& to) {
  const Group whole{long_axes_of(from), long_axes_of(to)};
  Group rest = whole;
  std::vector<Group> groups;
  while (const std::optional<Group> group = take_last_group(rest, from, to)) groups.push_back(*group);
  reverse(rest);
  while (const std::optional<Group> group = take_last_group(rest, from, to))
    reverse(groups.emplace_back(*group));
  reverse(rest);
  if (rest.from.empty() != rest.to.empty() || std::ranges::contains(from, 0)) return {whole};
  if (!rest.from.empty()) groups.push_back(rest);
  return groups;
}

// Each axis that is missing goes after the one before it.
Axes completed(Axes order, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    if (!std::ranges::contains(order, axis))
      order.insert(axis == 0 ? order.begin() : std::ranges::find(order, axis - 1) + 1, axis);
  }
  return order;
}

}  // namespace

Array transpose(Array x, const Axes& permutation) {
  require(std::ranges::is_permutation(permutation, all_axes(x.rank())),
          "the permutation must have each of the {} axes once", x.rank());
  return {x.emitter(), x.value(), permuted(inverse(permutation), x.order()),
          permuted(x.sizes(), permutation)};
}

Array move_axis(Array x, int64_t from, int64_t to) {
  Axes permutation = all_axes(x.rank());
  std::erase(permutation, x.axis(from));
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

// Each group of axes is reshaped where it is stored. Only a group that is stored out of order needs a
// Transpose.
Array reshape(Array x, Sizes sizes) {
  require(sizes.size() <= limits::kRank, "rank {} is past the limit of {}", sizes.size(), limits::kRank);
  for (const Size& size : sizes) require(size.number >= -1, "the size {} is negative", size.number);
  require(std::ranges::count(sizes, -1) <= 1, "only one size may be -1");
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) *open = leftover(x, sizes);
  if (sizes == x.sizes()) return x;
  if (x.unreshaped() && sizes == x.unreshaped().sizes()) return x.unreshaped();

  std::vector<Group> groups = groups_of(x.sizes(), sizes);
  const Axes places = inverse(x.order());
  std::ranges::sort(groups, {},
                    [&](const Group& group) { return std::ranges::max(permuted(places, group.from)); });
  Group all;
  for (const Group& group : groups) {
    all.from.append_range(group.from);
    all.to.append_range(group.to);
  }
  const Axes order = completed(all.to, static_cast<int>(sizes.size()));
  Value* input = x.arranged(completed(all.from, x.rank())).value();
  Value* result = x.emitter().reshape(input, permuted(sizes, order));
  // A size that the model computes may turn out to be −1.
  for (Size& size : sizes) {
    if (!size.is_known() && !size.is_axis) size = kDynamic;
  }
  return {x.emitter(), result, order, sizes, &x};
}

Array reshape(Array x, int first, int end, const Sizes& sizes) {
  require(first <= end && end <= x.rank(), "the shape {} has too few axes", to_string(x.shape()));
  Sizes all = x.sizes();
  all.insert_range(all.erase(all.begin() + first, all.begin() + end), sizes);
  return reshape(x, all);
}

Array merge_axes(Array x, int first, int end) {
  require(first <= end && end <= x.rank(), "the shape {} has too few axes", to_string(x.shape()));
  return reshape(x, first, end, {product(x.emitter(), std::span(x.sizes()).subspan(first, end - first))});
}

Array unsqueeze(Array x, int64_t axis) {
  const int position = Shape(x.rank() + 1, 1).axis(axis);
  return reshape(x, position, position, {1});
}

Array squeeze(Array x, int64_t axis) {
  require(x.size(axis) == 1 || !x.size(axis).is_known(), "axis {} of {} does not have the size 1", axis,
          to_string(x.shape()));
  Sizes sizes = x.sizes();
  sizes[x.axis(axis)] = 1;
  return reshape({x.emitter(), x.value(), x.order(), sizes}, x.axis(axis), x.axis(axis) + 1, {});
}

Array raised(Array x, int rank) { return reshape(x, 0, 0, Sizes(std::max(0, rank - x.rank()), 1)); }

Array along(Array vector, int axis, int rank) {
  require(axis >= 0 && axis + vector.rank() <= rank, "the shape {} does not fit at axis {} of {} axes",
          to_string(vector.shape()), axis, rank);
  return reshape(vector, vector.rank(), vector.rank(), Sizes(rank - axis - vector.rank(), 1));
}

Array expand(Array x, const Sizes& sizes) {
  x = raised(x, static_cast<int>(sizes.size()));
  Sizes wide = x.sizes();
  for (int i = -static_cast<int>(sizes.size()); i < 0; ++i) {
    Size& size = wide.end()[i];
    const Size& wanted = sizes.end()[i];
    require(wanted.number >= 0, "the size {} is negative", wanted.number);
    if (wanted == 1 || wanted == size || (size.is_known() && size != 1 && !wanted.is_known())) continue;
    if (size == 1 || wanted.is_known()) {
      size = wanted;
    } else {
      const Array own = vector_of(x.emitter(), {size});
      size = where(apply(Code::EQUAL, own, 1), vector_of(x.emitter(), {wanted}), own).elements()[0];
    }
  }
  if (wide == x.sizes()) return x;
  Emitter& emitter = x.emitter();
  return {emitter, emitter.add(Code::BROADCAST_TO, {x.value(), emitter.vector_of(permuted(wide, x.order()))}),
          x.order(), wide};
}

}  // namespace circlet::onnx
