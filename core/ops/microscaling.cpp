#include "ops/microscaling.h"

#include <cmath>

#include "ops/lines.h"

namespace circlet {
namespace {

constexpr int kBlock = 32;

// With the block scaled so that its largest magnitude is in [1, 2). Halves go to the even neighbour.
float nearest(Element element, float x) {
  if (element == Element::MXINT8) return std::clamp(std::rint(x * 64), -127.F, 127.F) / 64;
  // E2M1 holds 0, 0.5, 1, 1.5, 2, 3, 4 and 6, which here are quarters.
  const float step = std::abs(x) < 0.5F ? 0.125F : std::abs(x) < 1 ? 0.25F : 0.5F;
  return std::clamp(std::rint(x / step) * step, -1.5F, 1.5F);
}

void round_blocks(Element element, const Lines& lines, std::span<float> values) {
  for (int64_t line = 0; line < lines.count; ++line) {
    for (int first = 0; first < lines.length; first += kBlock) {
      const auto block = std::views::iota(first, std::min(first + kBlock, lines.length));
      float peak = 0;
      for (const int i : block) peak = std::max(peak, std::abs(values[lines.position(line, i)]));
      if (!std::isnormal(peak)) continue;
      const float scale = std::ldexp(1.F, std::ilogb(peak));
      for (const int i : block)
        values[lines.position(line, i)] = nearest(element, values[lines.position(line, i)] / scale) * scale;
    }
  }
}

}  // namespace

Run with_microscaling(const Call& call, Run run) {
  for (int i = 0; i < std::ssize(call.node->results()); ++i) {
    const Type& type = call.node->result(i).type;
    if (!is_microscaled(type.element)) continue;
    run = [run = std::move(run), &type, &result = call.result(i)] {
      run();
      const Lines lines(result.shape(), result.shape().axis(type.quantization.mx_axis.value_or(-1)));
      round_blocks(type.element, lines, result.values<float>());
    };
  }
  return run;
}

}  // namespace circlet
