#pragma once

#include <array>

#include "ir/graph.h"

namespace circlet::canonical {

// How the window of a convolution or a pool moves along one axis. The input's size may be kDynamic.
struct Slide {
  int input = kDynamic;
  int window = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;
  int after = 0;
  // How far past the padding the last window may reach when a pool rounds up.
  // For a transposed convolution: its output padding.
  int overhang = 0;
  // The padding is TFLite's SAME, and `before` and `after` are unknown, as they depend on a dynamic size.
  bool pads_at_run_time = false;

  // From the first cell of the window to its last.
  int extent() const;
  int output() const;
  int transposed_output() const;
  // How many cells past the input some window reads.
  int reach() const;
  // Sets the padding that gives ⌈input / stride⌉ outputs, its larger half last.
  void pad_to_same();
  // Whether TFLite's SAME puts the windows in the same places.
  bool equals_same() const;
  bool is_unpadded() const { return !pads_at_run_time && before == 0 && reach() == 0; }
};

// Height, then width.
using Slides = std::array<Slide, 2>;

// From the options of a convolution or a pool, and the shapes of a Feature and of the window.
Slides slides_of(const Operation& operation, const Shape& feature, int height, int width);
Slides pool_slides(const Operation& pool, const Shape& feature);

}  // namespace circlet::canonical
