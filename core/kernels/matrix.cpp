#include "kernels/matrix.h"

#include <algorithm>

#include "kernels/packed_matrix.h"

namespace circlet::kernels {
namespace {

// How much of the inner dimension is summed in registers before the result is touched again.
constexpr int kDepthBlock = 256;

// scale·a with contiguous rows, copied if need be. Valid until the next call.
Matrix with_contiguous_rows(const Matrix& a, float scale) {
  if (a.column_step == 1 && scale == 1) return a;
  thread_local Buffer buffer;
  const MatrixView<float> copy{buffer.reserve<float>(size_t{1} * a.rows * a.columns), a.rows, a.columns};
  constexpr int kLine = 16;  // Floats in a cache line.
  for (int first = 0; first < a.columns; first += kLine) {
    const int last = std::min(a.columns, first + kLine);
    for (int row = 0; row < a.rows; ++row) {
      for (int column = first; column < last; ++column) copy(row, column) = scale * a(row, column);
    }
  }
  return {copy.data, copy.rows, copy.columns};
}

// c = a·b, plus c if `adds`. The rows of `a` are contiguous.
void multiply_block(const Matrix& a, const Matrix& b, const MatrixView<float>& c, bool adds) {
  thread_local PackedMatrix<float> packed;
  packed.pack(b.transposed(), 1);
  packed.apply({.origins = {a.data, 1, a.rows, 0, a.row_step}}, {c.data, 1, c.rows, 0, c.row_step},
               {.addend = adds ? c.data : nullptr});
}

void multiply_by_blocks(const Matrix& a, const Matrix& b, const MatrixView<float>& c, float scale,
                        bool adds) {
  for (int row = 0; row < c.rows && a.columns == 0 && !adds; ++row) std::fill_n(&c(row, 0), c.columns, 0);
  for (int k = 0; k < a.columns; k += kDepthBlock) {
    const int depth = std::min(kDepthBlock, a.columns - k);
    multiply_block(with_contiguous_rows(a.block(0, k, a.rows, depth), scale), b.block(k, 0, depth, b.columns),
                   c, adds || k > 0);
  }
}

}  // namespace

void multiply(const Matrix& a, const Matrix& b, const MatrixView<float>& c) {
  multiply_by_blocks(a, b, c, 1, false);
}

void add_product(const Matrix& a, const Matrix& b, const MatrixView<float>& c, float scale) {
  multiply_by_blocks(a, b, c, scale, true);
}

void add_gram_lower(const Matrix& a, const MatrixView<float>& c) {
  const int size = a.columns;
  // Bands of columns, each from the diagonal down. Narrow ones waste less; wide ones read less often.
  const int band = size < 512 ? 8 : 32;
  for (int k = 0; k < a.rows; k += kDepthBlock) {
    const int depth = std::min(kDepthBlock, a.rows - k);
    const Matrix left = with_contiguous_rows(a.block(k, 0, depth, size).transposed(), 1);
    for (int first = 0; first < size; first += band) {
      const int width = std::min(band, size - first);
      multiply_block(left.block(first, 0, size - first, depth), a.block(k, first, depth, width),
                     c.block(first, first, size - first, width), true);
    }
  }
}

}  // namespace circlet::kernels
