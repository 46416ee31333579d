#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace circlet {

// A size that is known only at run time.
constexpr int kDynamic = -1;

// Sizes, outermost first. Indexing is checked, and a negative axis counts from the end.
class Shape : public std::vector<int> {
 public:
  using std::vector<int>::vector;
  // Each size must be kDynamic or a count that fits in 32 bits.
  static Shape of(const std::vector<int64_t>& sizes);
  static Shape unranked();

  bool is_ranked() const { return ranked_; }
  bool is_static() const;
  int rank() const { return static_cast<int>(size()); }

  // The non-negative form of `axis`; fails if there is no such axis.
  int axis(int64_t axis) const;
  int operator[](int index) const { return data()[axis(index)]; }
  int& operator[](int index) { return data()[axis(index)]; }

  // The product of the sizes in [first, last); kDynamic if one of them is.
  int64_t count(int first, int last) const;
  int64_t count() const { return ranked_ ? count(0, rank()) : kDynamic; }
  Shape slice(int first, int last) const;
  // Row-major, in elements.
  std::vector<int64_t> strides() const;

  // Whether some tensor could have both shapes.
  bool agrees_with(const Shape& other) const;
  // Takes from `other`, which must agree, the sizes that are not known here.
  Shape refined_by(const Shape& other) const;
  // The shape of one sample: each dynamic size counts as 1.
  Shape settled() const;

  bool operator==(const Shape& other) const = default;

 private:
  bool ranked_ = true;
};

// "[1, ?, 3]"; "[*]" if the rank is unknown.
std::string to_string(const Shape& shape);

// NumPy's rule; fails if the shapes do not fit.
Shape broadcast(const Shape& a, const Shape& b);

}  // namespace circlet
