// Float matrix products on strided spans, for operands that change from call to call.
#pragma once

#include "kernels/layout.h"

namespace circlet::kernels {

// In all three, the rows of `c` are contiguous (column_step is 1) and do not overlap `a` or `b`.

// c = a·b
void multiply(const Matrix& a, const Matrix& b, const MatrixView<float>& c);

// c += scale·a·b
void add_product(const Matrix& a, const Matrix& b, const MatrixView<float>& c, float scale = 1);

// c += aᵀ·a on and below the diagonal. What lies above it becomes meaningless.
void add_gram_lower(const Matrix& a, const MatrixView<float>& c);

}  // namespace circlet::kernels
