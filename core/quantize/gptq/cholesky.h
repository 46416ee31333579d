#pragma once

#include <vector>

#include "kernels/layout.h"

namespace circlet {

// H = L·Lᵀ, in blocks of columns on the tuned matrix product.
class Cholesky {
 public:
  static constexpr int kBlock = 64;

  // Reads the lower triangle.
  Cholesky(std::vector<float> matrix, int size) : size_(size), factor_(std::move(matrix)) {}

  // Factors one more block. False if the matrix is not positive definite.
  bool advance();
  bool is_complete() const { return done_ == size_; }

  // Only the lower triangle has meaning.
  kernels::Matrix factor() const { return {factor_.data(), size_, size_}; }
  // b ← L⁻¹·b
  void solve(const kernels::MatrixView<float>& b) const;

 private:
  int size_;
  int done_ = 0;
  std::vector<float> factor_;
  std::vector<std::vector<float>> inverses_;  // Of the blocks on the diagonal.
};

}  // namespace circlet
