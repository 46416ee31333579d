// Operators that scale values by the statistics of their neighbours. Sums are kept in double.
#include <cmath>

#include "ops/activation.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

// An operand with one value for each channel, or one for all.
class ChannelValues {
 public:
  ChannelValues(const Call& call, std::string_view name, int channels)
      : slot_(&call.operand(name)), step_(slot_->count() == 1 ? 0 : 1) {
    require(step_ == 0 || slot_->count() == channels, "the operand '{}' has {} values for {} channels", name,
            slot_->count(), channels);
  }

  float operator[](size_t channel) const { return slot_->values<float>()[channel * step_]; }

 private:
  const Slot* slot_;
  size_t step_;
};

// Runs function(row, output row) along the last axis.
Run on_rows(const Call& call, std::function<void(std::span<const float>, float*)> function) {
  return [function = std::move(function), length = call.operand(0).shape()[-1], &input = call.operand(0),
          &result = call.result()] {
    const std::span<const float> x = input.values<float>();
    for (size_t first = 0; first < x.size(); first += length)
      function(x.subspan(first, length), &result.values<float>()[first]);
  };
}

double sum_of_squares(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum;
}

// y = x / max(‖x‖, 1e−6)
Run l2_normalize(const Call& call) {
  return with_activation(call, on_rows(call, [](std::span<const float> x, float* y) {
                           const auto norm = static_cast<float>(std::max(std::sqrt(sum_of_squares(x)), 1e-6));
                           std::ranges::transform(x, y, [&](float value) { return value / norm; });
                         }));
}

const Operator kL2Normalization{
    .code = Code::L2_NORMALIZATION,
    .operands = {"input"},
    .shape = same_shape,
    .quantization = Role::kSignedUnitRange,
    .kernel = l2_normalize,
};

// y = gamma · x / √(mean(x²) + epsilon)
Run rms_normalize(const Call& call) {
  return on_rows(call, [gamma = ChannelValues(call, "gamma", call.operand(0).shape()[-1]),
                        epsilon = call.options().real("epsilon")](std::span<const float> x, float* y) {
    const auto scale = static_cast<float>(1 / std::sqrt(sum_of_squares(x) / x.size() + epsilon));
    for (size_t i = 0; i < x.size(); ++i) y[i] = x[i] * scale * gamma[i];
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

// The mean and variance of each column of a matrix.
struct Moments {
  void measure(std::span<const float> x, size_t columns) {
    const auto rows = static_cast<double>(x.size()) / static_cast<double>(columns);
    mean.assign(columns, 0);
    variance.assign(columns, 0);
    for (size_t row = 0; row < x.size(); row += columns) {
      for (size_t i = 0; i < columns; ++i) mean[i] += x[row + i];
    }
    for (double& sum : mean) sum /= rows;
    for (size_t row = 0; row < x.size(); row += columns) {
      for (size_t i = 0; i < columns; ++i) variance[i] += (x[row + i] - mean[i]) * (x[row + i] - mean[i]);
    }
    for (double& sum : variance) sum /= rows;
  }

  std::vector<double> mean;
  std::vector<double> variance;
};

// y = (x − mean) / √(variance + epsilon) · gamma + beta, for each channel of [N, H, W, C] or [N, C, L].
Run normalize_instances(const Call& call) {
  const Shape& shape = call.operand(0).shape();
  require(shape.rank() == 3 || shape.rank() == 4, "the input has {} axes, but needs 3 or 4", shape.rank());
  const bool is_image = shape.rank() == 4;
  const int channels = shape[is_image ? 3 : 1];
  // A block is a matrix whose columns are normalized: an image, or one channel of a sequence.
  const size_t columns = is_image ? channels : 1;
  const size_t block = shape.count(is_image ? 1 : 2, shape.rank());
  return with_activation(
      call,
      [=, gamma = ChannelValues(call, "gamma", channels), beta = ChannelValues(call, "beta", channels),
       epsilon = call.options().real("epsilon"), moments = Moments(), scales = std::vector<double>(columns),
       shifts = std::vector<double>(columns), &input = call.operand(0), &result = call.result()] mutable {
        const std::span<const float> x = input.values<float>();
        const std::span<float> y = result.values<float>();
        for (size_t first = 0; first < x.size(); first += block) {
          moments.measure(x.subspan(first, block), columns);
          for (size_t i = 0; i < columns; ++i) {
            const size_t channel = is_image ? i : first / block % channels;
            scales[i] = gamma[channel] / std::sqrt(moments.variance[i] + epsilon);
            shifts[i] = beta[channel] - moments.mean[i] * scales[i];
          }
          for (size_t row = first; row < first + block; row += columns) {
            for (size_t i = 0; i < columns; ++i)
              y[row + i] = static_cast<float>(x[row + i] * scales[i] + shifts[i]);
          }
        }
      });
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
