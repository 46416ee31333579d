// Convolutions and dense layers, in floats or in integers, with their weights packed once.
#pragma once

#include <memory>
#include <span>
#include <variant>

#include "kernels/packed_matrix.h"

namespace circlet::kernels {

struct Filter {
  // One row an output channel, ordered (y, x, input channel of its group). An integer layer's are its
  // codes less their zero points.
  Matrix weights;
  int height = 1;
  int width = 1;
  int groups = 1;

  int group_inputs() const { return weights.columns / (height * width); }
  int group_outputs() const { return weights.rows / groups; }
};

// A float layer's bias, which may be empty, or an integer layer's encoding.
using Arithmetic = std::variant<std::span<const float>, LayerEncoding>;

class Layer {
 public:
  virtual ~Layer() = default;
  // Input and output are NHWC. Only a float convolution that is not depthwise takes an addend.
  virtual void run(const Window& window, const void* input, void* output,
                   const Epilogue& epilogue = {}) const = 0;
};

// A filter with several groups of one input channel each is depthwise.
inline bool is_depthwise(const Filter& filter) { return filter.groups > 1 && filter.group_inputs() == 1; }

// The window of a dense layer, which is a 1×1 convolution.
inline Window dense_window(int rows) { return {.x = {.input = rows, .output = rows}}; }

std::unique_ptr<Layer> make_convolution(const Filter& filter, const Arithmetic& arithmetic);

// Made for one window, that of the convolution which it transposes: `input` is the size of its output.
// The rows of the weights are contiguous.
std::unique_ptr<Layer> make_transposed_convolution(const Filter& filter, const Arithmetic& arithmetic,
                                                   const Window& window);

}  // namespace circlet::kernels
