#include "kernels/feedback.h"

#include "kernels/simd.h"

namespace circlet::kernels {

void round_with_feedback(const Matrix& factor, int first, std::span<const int> block_of_column,
                         const RoundingLanes& lanes) {
  constexpr int kVectors = RoundingLanes::kMultiple / kLanes<float>;
  const ptrdiff_t count = lanes.count;
  for (int lane = 0; lane < count; lane += RoundingLanes::kMultiple) {
    float* const state = lanes.state + first * count + lane;
    for (int j = factor.rows - 1; j >= 0; --j) {
      Floats pulls[kVectors];
      CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) pulls[v] =
          load(state + j * count + v * kLanes<float>);
      CIRCLET_ROLLED for (int k = j + 1; k < factor.rows; ++k) {
        const Floats coupling = splat(-factor(k, j));
        CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
          pulls[v] = multiply_add(coupling, load(state + k * count + v * kLanes<float>), pulls[v]);
        }
      }
      const Floats pivot = splat(factor(j, j)), inverse = splat(1 / factor(j, j));
      const ptrdiff_t grid = block_of_column[first + j] * count;
      CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const int at = lane + v * kLanes<float>;
        const Floats weight = load(lanes.weights + (first + j) * count + at);
        const Floats step = load(lanes.steps + grid + at), lowest = load(lanes.lowest + grid + at);
        const Floats wanted = weight + load(lanes.feedback + at) * pulls[v] * inverse;
        const Floats delta =
            hn::Round(clamped(wanted / step, lowest, lowest + splat(lanes.span))) * step - weight;
        const Floats error = pivot * delta - pulls[v];
        store(delta, state + j * count + v * kLanes<float>);
        store(multiply_add(error, error, load(lanes.costs + at)), lanes.costs + at);
      }
    }
  }
}

void add_scaled(std::span<float> y, const float* x, float scale) {
  for_each_vector(y.size(), [&](size_t i, int lanes) {
    store(multiply_add(splat(scale), load(x + i, lanes), load(&y[i], lanes)), &y[i], lanes);
  });
}

}  // namespace circlet::kernels
