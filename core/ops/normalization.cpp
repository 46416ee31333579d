// Operators that scale values by the statistics of their neighbours. Sums are kept in double.
#include <cmath>

#include "kernels/elementwise.h"
#include "ops/activation.h"
#include "ops/lines.h"

namespace circlet {
namespace {

using kernels::Binary;

// y = function(x, values), with one value for each column of x, or one for all.
void by_column(Binary function, const kernels::Matrix& x, std::span<const float> values, float* y) {
  kernels::binary(function, x, {values.data(), x.rows, x.columns, 0, values.size() == 1 ? 0 : 1}, {}, y);
}

void scale_row(std::span<const float> x, std::span<const float> factors, float* y) {
  by_column(Binary::kMultiply, {x.data(), 1, static_cast<int>(x.size())}, factors, y);
}

const Slot& channel_values(const Call& call, std::string_view name, int channels) {
  const Slot& slot = call.operand(name);
  require(slot.count() == 1 || slot.count() == channels, "the operand '{}' has {} values for {} channels",
          name, slot.count(), channels);
  return slot;
}

double sum_of_squares(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum;
}

// y = x / max(‖x‖, 1e−6)
void l2_normalize(std::span<const float> x, float* y) {
  const auto scale = static_cast<float>(1 / std::max(std::sqrt(sum_of_squares(x)), 1e-6));
  scale_row(x, {&scale, 1}, y);
}

const Operator kL2Normalization{
    .code = Code::L2_NORMALIZATION,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kSignedUnitRange,
    .kernel = [](const Call& call) { return with_activation(call, on_rows(call, l2_normalize)); },
};

// y = gamma · x / √(mean(x²) + epsilon)
Run rms_normalize(const Call& call) {
  return on_rows(call, [&gamma = channel_values(call, "gamma", call.operand(0).shape()[-1]),
                        epsilon = call.options().real("epsilon")](std::span<const float> x, float* y) {
    const auto scale = static_cast<float>(1 / std::sqrt(sum_of_squares(x) / x.size() + epsilon));
    scale_row(x, {&scale, 1}, y);
    scale_row({y, x.size()}, gamma.values<float>(), y);
  });
}

const Operator kRmsNorm{
    .code = Code::RMS_NORM,
    .operands = {"input", operand::channel_values("gamma")},
    .shape = same_shape,
    .quantization = Role::kOwnRange,
    .kernel = rms_normalize,
};

// y = x / (bias + alpha · Σ x²)^beta, over the channels within `radius` on either side.
Run normalize_locally(const Call& call) {
  const Options& options = call.options();
  const int64_t radius = options.integer("radius");
  require(radius >= 0, "the radius {} is negative", radius);
  return on_rows(call, [radius, bias = options.real("bias"), alpha = options.real("alpha"),
                        beta = options.real("beta")](std::span<const float> x, float* y) {
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      const int64_t first = std::max<int64_t>(0, i - radius),
                    last = std::min<int64_t>(x.size(), i + radius + 1);
      const auto sum = static_cast<float>(sum_of_squares(x.subspan(first, last - first)));
      y[i] = x[i] * std::pow(bias + alpha * sum, -beta);
    }
  });
}

const Operator kLocalResponseNormalization{
    .code = Code::LOCAL_RESPONSE_NORMALIZATION,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kOwnRange,
    .kernel = normalize_locally,
};

// Gives each column of a matrix the mean 0 and, but for epsilon, the variance 1.
class Standardizer {
 public:
  Standardizer(int rows, int columns, float epsilon)
      : rows_(rows), columns_(columns), epsilon_(epsilon), sums_(columns), factors_(columns) {}

  void apply(const float* x, float* y) {
    average(x, /*squares=*/false);
    by_column(Binary::kSubtract, matrix(x), factors_, y);
    average(y, /*squares=*/true);
    for (float& factor : factors_) factor = 1 / std::sqrt(factor + epsilon_);
    by_column(Binary::kMultiply, matrix(y), factors_, y);
  }

  kernels::Matrix matrix(const float* x) const { return {x, rows_, columns_}; }

 private:
  void average(const float* x, bool squares) {
    std::ranges::fill(sums_, 0);
    double* const sums = sums_.data();
    for (int row = 0; row < rows_; ++row, x += columns_) {
      for (int i = 0; i < columns_; ++i) sums[i] += squares ? double{x[i]} * x[i] : x[i];
    }
    for (int i = 0; i < columns_; ++i) factors_[i] = static_cast<float>(sums[i] / rows_);
  }

  int rows_, columns_;
  float epsilon_;
  std::vector<double> sums_;
  std::vector<float> factors_;
};

// y = (x − mean) / √(variance + epsilon) · gamma + beta, for each channel of [N, H, W, C] or [N, C, L].
Run normalize_instances(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  require(shape.rank() == 3 || shape.rank() == 4, "the input has {} axes, but needs 3 or 4", shape.rank());
  const bool is_image = shape.rank() == 4;
  const int channels = shape[is_image ? 3 : 1];
  // A block is an image, or one channel of a sequence.
  const int rows = is_image ? shape[1] * shape[2] : shape[2], columns = is_image ? channels : 1;
  Run run = [=, &gamma = channel_values(call, "gamma", channels),
             &beta = channel_values(call, "beta", channels),
             blocks = Standardizer(rows, columns, call.options().real("epsilon")), &input = call.operand(0),
             &result = call.result()] mutable {
    for (int block = 0; block < input.count() / rows / columns; ++block) {
      const auto of_block = [&](const Slot& values) {
        return is_image ? values.values<float>() : values.values<float>().subspan(block % values.count(), 1);
      };
      float* const y = &result.values<float>()[block * rows * columns];
      blocks.apply(&input.values<float>()[block * rows * columns], y);
      by_column(Binary::kMultiply, blocks.matrix(y), of_block(gamma), y);
      by_column(Binary::kAdd, blocks.matrix(y), of_block(beta), y);
    }
  };
  return with_activation(call, std::move(run));
}

const Operator kInstanceNorm{
    .code = Code::INSTANCE_NORM,
    .operands = {"input", operand::channel_values("gamma"), operand::channel_values("beta")},
    .shape = same_shape,
    .quantization = Role::kOwnRange,
    .fuses_activation = true,
    .kernel = normalize_instances,
};

}  // namespace
}  // namespace circlet
