#include "quantize/gptq/cholesky.h"

#include <cmath>

#include "kernels/matrix.h"

namespace circlet {
namespace {

using View = kernels::MatrixView<float>;

std::vector<float> copy_of(const kernels::Matrix& matrix, float scale = 1) {
  std::vector<float> copy;
  copy.reserve(static_cast<size_t>(matrix.rows) * matrix.columns);
  for (int row = 0; row < matrix.rows; ++row) {
    for (int column = 0; column < matrix.columns; ++column) copy.push_back(scale * matrix(row, column));
  }
  return copy;
}

bool factor_in_place(const View& a) {
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j <= i; ++j) {
      double rest = a(i, j);
      for (int k = 0; k < j; ++k) rest -= double{a(i, k)} * a(j, k);
      if (i == j && !(rest > 0)) return false;
      a(i, j) = static_cast<float>(i == j ? std::sqrt(rest) : rest / a(j, j));
    }
  }
  return true;
}

std::vector<float> inverse_of_lower(const kernels::Matrix& l) {
  std::vector<float> elements(static_cast<size_t>(l.rows) * l.rows);
  const View inverse{elements.data(), l.rows, l.rows};
  for (int i = 0; i < l.rows; ++i) {
    for (int j = 0; j <= i; ++j) {
      double rest = i == j;
      for (int k = j; k < i; ++k) rest -= double{l(i, k)} * inverse(k, j);
      inverse(i, j) = static_cast<float>(rest / l(i, i));
    }
  }
  return elements;
}

}  // namespace

bool Cholesky::advance() {
  const View a{factor_.data(), size_, size_};
  const int first = done_, width = std::min(kBlock, size_ - first), below = size_ - first - width;
  // Negating the small operand spares the product a copy of the large one.
  const std::vector<float> earlier = copy_of(factor().block(first, 0, width, first), -1);
  kernels::add_product(factor().block(first, 0, width + below, first),
                       kernels::Matrix{earlier.data(), width, first}.transposed(),
                       a.block(first, first, width + below, width));
  if (!factor_in_place(a.block(first, first, width, width))) return false;

  inverses_.push_back(inverse_of_lower(factor().block(first, first, width, width)));
  done_ += width;
  if (below == 0) return true;
  const std::vector<float> panel = copy_of(factor().block(done_, first, below, width));
  kernels::multiply({panel.data(), below, width},
                    kernels::Matrix{inverses_.back().data(), width, width}.transposed(),
                    a.block(done_, first, below, width));
  return true;
}

void Cholesky::solve(const kernels::MatrixView<float>& b) const {
  for (int first = 0; first < size_; first += kBlock) {
    const int width = std::min(kBlock, size_ - first), below = size_ - first - width;
    const View solved = b.block(first, 0, width, b.columns);
    const kernels::Matrix part{solved.data, width, b.columns, b.row_step};
    kernels::multiply({inverses_[first / kBlock].data(), width, width},
                      {copy_of(part).data(), width, b.columns}, solved);
    if (below == 0) break;
    kernels::add_product(factor().block(first + width, first, below, width),
                         {copy_of(part, -1).data(), width, b.columns},
                         b.block(first + width, 0, below, b.columns));
  }
}

}  // namespace circlet
