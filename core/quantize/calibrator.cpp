#include "quantize/calibrator.h"

#include <bit>
#include <cfloat>
#include <cmath>

#include "kernels/columns.h"
#include "quantize/masks.h"
#include "quantize/operands.h"
#include "support/checked.h"
#include "support/random.h"

namespace circlet {
namespace {

// Of each tensor in each sample. Counting all elements would take as long as running the model.
constexpr size_t kHistogramElements = 1024;

// Sums of multiples of 2⁻²⁴ are exact in double, so they do not depend on the order of the terms.
double exactly_summable(double mean) { return std::isfinite(mean) ? std::rint(mean * 0x1p24) * 0x1p-24 : 0; }

Range range_without_lowest_float(std::span<const float> values, Range whole) {
  if (whole.min != -FLT_MAX) return whole;
  Range range;
  for (const float value : values) {
    if (value != -FLT_MAX) range = range.united({value, value});
  }
  return range;
}

// Counts one element of each stretch for all of it, and the two extremes. The seed is from the data, so
// that it does not matter who sees a sample, or when.
void sample_elements(std::span<const float> values, Range range, Histogram& histogram) {
  if (range.is_empty() || !std::isfinite(range.peak())) return;
  const size_t stretch = divide_up(values.size(), kHistogramElements);
  Random random(std::bit_cast<uint64_t>(range) + std::bit_cast<uint32_t>(values[values.size() / 2]));
  float chosen[kHistogramElements];
  size_t count = 0;
  const float* first = values.data();
  for (size_t left = values.size() / stretch; left > 0; --left, first += stretch) {
    chosen[count] = first[(random.bits() >> 32) * stretch >> 32];
    count += chosen[count] >= range.min;
  }
  histogram.add({chosen, count}, static_cast<int64_t>(stretch));
  if (stretch > 1) histogram.add(std::array{range.min, range.max}, 1);
}

TensorStatistics blank_statistics(size_t channels) {
  return {.channel_min = std::vector(channels, Range().min),
          .channel_max = std::vector(channels, Range().max),
          .channel_sum = std::vector<double>(channels)};
}

}  // namespace

class Calibrator::RangeObserver : public ExecutionObserver {
 public:
  explicit RangeObserver(const Module& module) : fingerprint_(fingerprint_of(module)) {
    for (int index = 0; index < std::ssize(module.graphs); ++index) {
      const Graph& graph = module.graphs[index];
      const std::vector<std::string> names = unique_names(graph);
      const std::vector<bool> maskable = maskable_values(graph);
      for (const Value& value : graph.values()) {
        if (!is_activation(value)) continue;
        const int channels = index == 0 && value.shape().rank() > 0 ? value.shape()[-1] : 1;
        watches_[&value] = {
            statistics_key(index, names[value.id()]),
            maskable[value.id()],
            {},
            blank_statistics(std::clamp(channels, 1, kMostChannels) == channels ? channels : 1)};
      }
    }
  }

  bool wants_tensor(const Value& value) const override { return watches_.contains(&value); }

  void tensor_written(const Value& value, const Slot& slot) override {
    Watch& watch = watches_.at(&value);
    const std::span<const float> values = slot.values<const float>();
    const Range whole = record_channels(values, watch.seen);
    const Range range =
        watch.is_maskable ? range_without_masks(values, whole) : range_without_lowest_float(values, whole);
    sample_elements(values, range, watch.seen.histogram);
    watch.in_sample = watch.in_sample.united(range);
  }

  void end_sample() {
    ++samples_;
    for (Watch& watch : watches_ | std::views::values) {
      const Range range = std::exchange(watch.in_sample, {});
      watch.seen.min.push_back(range.is_empty() ? NAN : range.min);
      watch.seen.max.push_back(range.is_empty() ? NAN : range.max);
    }
  }

  Statistics take() {
    Statistics statistics{fingerprint_, std::exchange(samples_, 0)};
    for (Watch& watch : watches_ | std::views::values) {
      statistics.tensors[watch.key] =
          std::exchange(watch.seen, blank_statistics(watch.seen.channel_sum.size()));
    }
    return statistics;
  }

 private:
  static constexpr int kMostChannels = 1 << 16;

  struct Watch {
    std::string key;
    bool is_maskable;
    Range in_sample;  // A loop writes a tensor many times.
    TensorStatistics seen;
  };

  // Returns the range of all the values.
  Range record_channels(std::span<const float> values, TensorStatistics& seen) {
    const size_t channels = seen.channel_sum.size();
    // Several positions make one row, if that is needed to fill whole vectors.
    const size_t columns = channels % 4 == 0 && channels >= 32
                               ? channels
                               : channels * round_up(divide_up<size_t>(32, channels), 4);
    min_.assign(columns, Range().min);
    max_.assign(columns, Range().max);
    sum_.assign(columns, 0);
    kernels::accumulate_columns(values, columns, min_.data(), max_.data(), sum_.data());
    const double share = static_cast<double>(channels) / static_cast<double>(values.size());
    for (size_t first = 0; first < columns; first += channels) {
      for (size_t c = 0; c < channels; ++c) {
        seen.channel_min[c] = std::min(seen.channel_min[c], min_[first + c]);
        seen.channel_max[c] = std::max(seen.channel_max[c], max_[first + c]);
        seen.channel_sum[c] += exactly_summable(sum_[first + c] * share);
      }
    }
    return {Range::of(min_).min, Range::of(max_).max};
  }

  const uint64_t fingerprint_;
  int samples_ = 0;
  std::unordered_map<const Value*, Watch> watches_;
  std::vector<float> min_, max_, sum_;  // By column, for one tensor.
};

Calibrator::Calibrator(const Module& module, std::vector<ExecutionObserver*> observers)
    : ranges_(std::make_unique<RangeObserver>(module)), interpreter_(module, [&] {
        observers.push_back(ranges_.get());
        return observers;
      }()) {}

Calibrator::~Calibrator() = default;

void Calibrator::add(std::span<const Tensor> inputs) {
  interpreter_.reset_state();
  interpreter_.run_in_place(inputs);
  ranges_->end_sample();
}

Statistics Calibrator::take() { return ranges_->take(); }

Statistics calibrate(const Module& module, std::span<const Sample> samples) {
  Calibrator calibrator(module);
  for (const Sample& sample : samples) calibrator.add(sample);
  return calibrator.take();
}

}  // namespace circlet
