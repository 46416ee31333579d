#include "ops/window.h"

#include "support/checked.h"

namespace circlet {

kernels::WindowAxis slide(Padding padding, int input, int kernel, int stride, int dilation) {
  require(stride > 0 && dilation > 0, "the stride is {} and the dilation {}, but both must be at least 1",
          stride, dilation);
  kernels::WindowAxis axis{input, kDynamic, kernel, stride, dilation};
  if (input == kDynamic || kernel == kDynamic) return axis;
  require(kernel > 0, "the window is empty");
  const int extent = checked_int((kernel - int64_t{1}) * dilation + 1);
  if (padding == Padding::SAME) {
    axis.output = divide_up(input, stride);
    axis.padding = std::max<int64_t>(0, (axis.output - int64_t{1}) * stride + extent - input) / 2;
  } else {
    const int64_t room = int64_t{input} - extent + stride;
    require(room >= 0, "the window spans {} pixels, but the input only {}", extent, input);
    axis.output = room / stride;
  }
  return axis;
}

kernels::Window window_of(const Options& options, const Shape& image, int height, int width) {
  const auto along = [&](int input, int kernel, const char* stride, const char* dilation) {
    return slide(options.choice<Padding>("padding"), input, kernel, options.integer(stride),
                 options.has(dilation) ? options.integer(dilation) : 1);
  };
  return {image[0], along(image[-3], height, "stride_h", "dilation_h_factor"),
          along(image[-2], width, "stride_w", "dilation_w_factor")};
}

}  // namespace circlet
