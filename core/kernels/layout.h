// How kernels see memory: strided matrices, images, and the windows that slide over them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

namespace circlet::kernels {

// Element (r, c) is data[r·row_step + c·column_step].
template <class T>
struct MatrixView {
  T* data = nullptr;
  int rows = 0;
  int columns = 0;
  ptrdiff_t row_step = columns;
  ptrdiff_t column_step = 1;

  T& operator()(int row, int column) const { return data[row * row_step + column * column_step]; }
  MatrixView transposed() const { return {data, columns, rows, column_step, row_step}; }
  MatrixView block(int row, int column, int height, int width) const {
    return {data + row * row_step + column * column_step, height, width, row_step, column_step};
  }
};
using Matrix = MatrixView<const float>;

// A rectangle of pixels, each with its channels side by side.
template <class T>
struct Pixels {
  T* data = nullptr;
  int height = 0;
  int width = 0;
  ptrdiff_t y_step = 0;
  ptrdiff_t x_step = 0;

  ptrdiff_t offset(int y, int x) const { return y * y_step + x * x_step; }
  T* at(int y, int x) const { return data + offset(y, x); }
};

// One spatial axis of a convolution or pool.
struct WindowAxis {
  int input = 1;
  int output = 1;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int padding = 0;  // Before the first input. The padding after the last follows from `output`.

  // Where in the input an output's tap lies; outside [0, input) is padding.
  int64_t position(int out, int tap) const {
    return int64_t{out} * stride + int64_t{tap} * dilation - padding;
  }

  // The outputs [first, last) for which a tap is not padding.
  std::pair<int, int> outputs_inside(int tap) const {
    const auto outputs_before = [&](int limit) {
      const int64_t distance = std::max<int64_t>(0, limit - position(0, tap));
      return static_cast<int>(std::min<int64_t>(output, (distance + stride - 1) / stride));
    };
    return {outputs_before(0), outputs_before(input)};
  }
};

// A window over NHWC images.
struct Window {
  int batches = 1;
  WindowAxis y;
  WindowAxis x;
};

// The limits that a fused activation puts on a result.
struct Clamp {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool operator==(const Clamp&) const = default;
};

}  // namespace circlet::kernels
