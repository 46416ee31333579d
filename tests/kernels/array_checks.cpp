// The kernels that move, fold, resize or round whole arrays.
#include <algorithm>
#include <array>
#include <numeric>

#include "checks.h"
#include "kernels/bilinear.h"
#include "kernels/columns.h"
#include "kernels/feedback.h"
#include "kernels/folding.h"
#include "kernels/strided_copy.h"

namespace circlet::kernels {
namespace {

using Strides = std::vector<int64_t>;

struct RandomShape {
  std::vector<int> sizes;
  int count = 1;

  explicit RandomShape(Random& random) : sizes(random.integer(1, 4)) {
    for (int& size : sizes) count *= size = random.integer(1, count < 40 && random.chance(0.3) ? 45 : 5);
  }

  // Of a dense array that has these axes, the innermost first. The others have the step 0.
  Strides strides(const std::vector<int>& axes) const {
    Strides steps(sizes.size());
    int64_t step = 1;
    for (const int axis : axes) steps[axis] = std::exchange(step, step * sizes[axis]);
    return steps;
  }

  std::vector<int> all_axes() const {
    std::vector<int> axes(sizes.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    return axes;
  }

  int64_t offset(int index, const Strides& steps) const {
    int64_t at = 0;
    for (const int axis : all_axes())
      at += std::exchange(index, index / sizes[axis]) % sizes[axis] * steps[axis];
    return at;
  }
};

void strided_copies(Random& random) {
  const RandomShape shape(random);
  std::vector<int> axes = shape.all_axes();
  for (int& axis : axes) std::swap(axis, axes[random.integer(0, axes.size() - 1)]);
  if (random.chance(0.3)) axes.pop_back();
  const Strides from = shape.strides(axes), to = shape.strides(shape.all_axes());
  const int bytes = random.pick(std::array{1, 2, 4, 8});
  std::vector<uint8_t> source(shape.count * bytes), target(source.size());
  for (uint8_t& byte : source) byte = random.bits();
  StridedCopy(LoopNest(shape.sizes, {from, to}), bytes).run(source.data(), target.data());
  for (int i = 0; i < target.size(); ++i) {
    require_near(target[i], source[shape.offset(i / bytes, from) * bytes + i % bytes], 0, i);
  }
}

void folds(Random& random) {
  const RandomShape shape(random);
  std::vector<int> kept = shape.all_axes();
  std::erase_if(kept, [&](int) { return random.chance(0.5); });
  const Strides from = shape.strides(shape.all_axes()), to = shape.strides(kept);
  const auto input = random_floats(random, shape.count);
  const int kind = random.integer(0, 3);
  std::vector<float> output(shape.offset(shape.count - 1, to) + 1);
  fold(static_cast<Fold>(kind), LoopNest(shape.sizes, {from, to}), input.data(), output);

  std::vector<double> expected(output.size(), std::array<double, 4>{0, 1, -INFINITY, INFINITY}[kind]);
  for (int i = 0; i < shape.count; ++i) {
    double& total = expected[shape.offset(i, to)];
    const double x = input[i];
    total = std::array{total + x, total * x, std::max(total, x), std::min(total, x)}[kind];
  }
  for (size_t i = 0; i < output.size(); ++i) require_near(output[i], expected[i], 1e-4, i);
}

void column_totals(Random& random) {
  const int columns = random.integer(1, 70);
  const auto values = random_floats(random, random.integer(0, random.chance(0.1) ? 90'000 : 900));
  std::vector<float> min(columns, INFINITY), max(columns, -INFINITY), sum(columns);
  accumulate_columns(values, columns, min.data(), max.data(), sum.data());
  for (int c = 0; c < columns; ++c) {
    double least = INFINITY, most = -INFINITY, total = 0;
    for (size_t i = c; i < values.size(); i += columns) {
      least = std::min<double>(least, values[i]), most = std::max<double>(most, values[i]),
      total += values[i];
    }
    require_near(min[c], least, 0, c);
    require_near(max[c], most, 0, c);
    require_near(sum[c], total, 2e-3, c);
  }
}

void bilinear_resizing(Random& random) {
  const int height = random.integer(1, 6), width = random.integer(1, 6), channels = random.integer(1, 19);
  const auto positions = [&](int size) {
    std::vector<Interpolation> all(random.integer(1, 9));
    for (auto& [from, to, fraction] : all) {
      from = random.integer(0, size - 1), to = std::min(from + 1, size - 1), fraction = random.real(0, 1);
    }
    return all;
  };
  const auto rows = positions(height), columns = positions(width);
  const auto image = random_floats(random, height * width * channels);
  std::vector<float> scratch(2 * columns.size() * channels), output(rows.size() * columns.size() * channels);
  resize_bilinear(image.data(), width, channels, rows, columns, scratch.data(), output.data());
  for (size_t i = 0; i < output.size(); ++i) {
    const Interpolation y = rows[i / channels / columns.size()], x = columns[i / channels % columns.size()];
    const auto along_row = [&](int row) {
      const float* const first = &image[row * width * channels + i % channels];
      return std::lerp(first[x.from * channels], first[x.to * channels], x.fraction);
    };
    require_near(output[i], std::lerp(along_row(y.from), along_row(y.to), y.fraction), 1e-6, i);
  }
}

// Each weight, from the last to the first, must take the grid point that leaves the least (Lᵀ·Δ − z)ⱼ.
void rounding_with_feedback(Random& random) {
  const int size = random.integer(1, 12), count = RoundingLanes::kMultiple * random.integer(1, 2);
  auto values = random_floats(random, size * size, 0.3F);
  for (int j = 0; j < size; ++j) values[j * size + j] = random.real(1, 2);
  const Matrix factor{values.data(), size, size};
  const auto weights = random_floats(random, size * count), z = random_floats(random, size * count, 0.2F);
  const std::vector<float> steps(count, 0.125F), lowest(count, -7), feedback(count, 1);
  std::vector<float> deltas = z, costs(count);
  round_with_feedback(
      factor, 0, std::vector<int>(size),
      {count, weights.data(), deltas.data(), steps.data(), lowest.data(), 14, feedback.data(), costs.data()});
  for (int lane = 0; lane < count; ++lane) {
    double cost = 0;
    for (int j = 0; j < size; ++j) {
      const int at = j * count + lane;
      double rest = -z[at], least = INFINITY;
      for (int k = j + 1; k < size; ++k) rest += factor(k, j) * deltas[k * count + lane];
      for (int code = -7; code <= 7; ++code) {
        least = std::min(least, std::abs(rest + factor(j, j) * (0.125 * code - weights[at])));
      }
      require_near(std::abs(rest + factor(j, j) * deltas[at]), least, 1e-5, at);
      cost += least * least;
    }
    require_near(costs[lane], cost, 1e-4, lane);
  }
}

}  // namespace

std::vector<Check> array_checks() {
  return {{"StridedCopies", strided_copies},
          {"Folds", folds},
          {"ColumnTotals", column_totals, 80},
          {"BilinearResizing", bilinear_resizing},
          {"RoundingWithFeedback", rounding_with_feedback, 50}};
}

}  // namespace circlet::kernels
