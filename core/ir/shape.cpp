#include "ir/shape.h"

#include <algorithm>

#include "support/checked.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet {

Shape Shape::of(const std::vector<int64_t>& sizes) {
  require(sizes.size() <= limits::kRank, "rank {} is past the limit of {}", sizes.size(), limits::kRank);
  Shape shape;
  for (const int64_t size : sizes) {
    require(size >= kDynamic, "the size {} is negative", size);
    shape.push_back(checked_int(size));
  }
  return shape;
}

Shape Shape::unranked() {
  Shape shape;
  shape.ranked_ = false;
  return shape;
}

bool Shape::is_static() const {
  return ranked_ && std::ranges::all_of(*this, [](int size) { return size >= 0; });
}

int Shape::axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) fail("the shape {} has no axis {}", to_string(*this), axis);
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

int64_t Shape::count(int first, int last) const {
  int64_t product = 1;
  for (int i = first; i < last; ++i) {
    if ((*this)[i] < 0) return kDynamic;
    product = checked_multiply(product, (*this)[i]);
  }
  return product;
}

Shape Shape::slice(int first, int last) const {
  Shape part;
  for (int i = first; i < last; ++i) part.push_back((*this)[i]);
  return part;
}

std::vector<int64_t> Shape::strides() const {
  std::vector<int64_t> strides(size(), 1);
  for (int i = rank() - 1; i > 0; --i) strides[i - 1] = checked_multiply(strides[i], (*this)[i]);
  return strides;
}

bool Shape::agrees_with(const Shape& other) const {
  const auto agree = [](int a, int b) { return a == b || a == kDynamic || b == kDynamic; };
  return !ranked_ || !other.ranked_ || std::ranges::equal(*this, other, agree);
}

Shape Shape::refined_by(const Shape& other) const {
  if (!agrees_with(other)) fail("the shapes {} and {} disagree", to_string(*this), to_string(other));
  if (!ranked_) return other;
  Shape refined = *this;
  for (int i = 0; i < other.rank(); ++i) refined[i] = std::max(refined[i], other[i]);
  return refined;
}

Shape Shape::settled() const {
  Shape shape(begin(), end());
  std::ranges::replace(shape, kDynamic, 1);
  return shape;
}

std::string to_string(const Shape& shape) {
  if (!shape.is_ranked()) return "[*]";
  return "[" + join(shape, ", ", [](int size) { return size == kDynamic ? "?" : std::to_string(size); }) +
         "]";
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.is_ranked() || !b.is_ranked()) return Shape::unranked();
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int i = -std::min(a.rank(), b.rank()); i < 0; ++i) {
    if (a[i] == 1 || b[i] == 1) {
      result[i] = a[i] == 1 ? b[i] : a[i];
    } else if (a[i] == b[i] || a[i] == kDynamic || b[i] == kDynamic) {
      result[i] = std::max(a[i], b[i]);
    } else {
      fail("the shapes {} and {} cannot be broadcast together", to_string(a), to_string(b));
    }
  }
  return result;
}

}  // namespace circlet
