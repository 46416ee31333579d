#include "canonical/slide.h"

#include "canonical/dialect.h"
#include "support/checked.h"

namespace circlet::canonical {

int Slide::extent() const { return checked_int((window - int64_t{1}) * dilation + 1); }

int Slide::output() const {
  if (input == kDynamic) return kDynamic;
  const int padded = checked_int(int64_t{input} + before + after + overhang);
  require(padded >= extent(), "the window spans {} cells, but the padded input only {}", extent(), padded);
  return (padded - extent()) / stride + 1;
}

int Slide::transposed_output() const {
  if (input == kDynamic) return kDynamic;
  const int64_t size = (input - int64_t{1}) * stride + extent() - before - after + overhang;
  require(size > 0, "the padding leaves no output");
  return checked_int(size);
}

int Slide::reach() const {
  if (input == kDynamic) return checked_int(int64_t{after} + overhang);
  return std::max(0, (output() - 1) * stride + extent() - before - input);
}

void Slide::pad_to_same() {
  pads_at_run_time = input == kDynamic && stride > 1 && extent() > 1;
  const int last_step = input > 0 ? (input - 1) % stride + 1 : 1;
  const int total = pads_at_run_time ? 0 : std::max(0, extent() - last_step);
  before = total / 2;
  after = total - before;
}

bool Slide::equals_same() const {
  Slide same{input, window, stride, dilation};
  same.pad_to_same();
  return same.pads_at_run_time == pads_at_run_time && same.before == before && same.reach() == reach() &&
         same.output() == output();
}

Slides slides_of(const Operation& operation, const Shape& feature, int height, int width) {
  const Options& options = operation.options;
  const std::vector<int> stride = option_list(options, "stride", 2, 1),
                         dilation = option_list(options, "dilation", 2, 1),
                         padding = option_list(options, "padding", 4, 0),
                         output_padding = option_list(options, "output_padding", 2, 0);
  require(height > 0 && width > 0, "the window must have a fixed size of at least 1");
  const bool same = options.has("same") && options.flag("same");
  require(!same || !options.has("padding"), "it has both 'same' and 'padding'");
  Slides slides;
  for (const int i : {0, 1}) {
    slides[i] = {feature[1 + i], i == 0 ? height : width, stride[i],        dilation[i],
                 padding[2 * i], padding[2 * i + 1],      output_padding[i]};
    if (same) slides[i].pad_to_same();
  }
  return slides;
}

Slides pool_slides(const Operation& pool, const Shape& feature) {
  require(pool.options.has("window"), "the option 'window' is missing");
  const std::vector<int> window = option_list(pool.options, "window", 2, 1);
  Slides slides = slides_of(pool, feature, window[0], window[1]);
  for (Slide& slide : slides) {
    require(std::max(slide.before, slide.after) < slide.extent(), "a window would hold only padding");
    // Rounding up adds a window, unless that would start past the input.
    if (pool.options.flag("ceil") && !pool.options.flag("same"))
      slide.overhang = std::min(slide.stride - 1, slide.extent() - 1 - slide.after);
  }
  return slides;
}

}  // namespace circlet::canonical
