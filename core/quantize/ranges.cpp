#include "quantize/ranges.h"

#include <cmath>
#include <numeric>

namespace circlet {
namespace {

using Bins = std::vector<Histogram::Bin>;

std::vector<float> without_nan(std::vector<float> values) {
  std::erase_if(values, [](float value) { return std::isnan(value); });
  return values;
}

float percentile_of(std::vector<float> values, double percent) {
  std::ranges::sort(values);
  const double place = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  const size_t above = std::min(below + 1, values.size() - 1);
  return static_cast<float>(std::lerp<double>(values[below], values[above], place - std::floor(place)));
}

// average ← (1 − constant)·average + constant·extreme, over consecutive batches.
float moving_average(std::span<const float> values, float Range::* extreme, const RangeSettings& settings) {
  std::optional<double> average;
  while (!values.empty()) {
    const size_t size = std::min<size_t>(settings.moving_average_batch, values.size());
    const double next = Range::of(values.first(size)).*extreme;
    average = std::lerp(average.value_or(next), next, settings.moving_average_constant);
    values = values.subspan(size);
  }
  return static_cast<float>(*average);
}

double total_count(const Bins& bins) {
  return std::accumulate(bins.begin(), bins.end(), 0.0,
                         [](double sum, const auto& bin) { return sum + bin.count; });
}

float percentile_of(const Bins& bins, double percent) {
  double below = percent / 100 * total_count(bins);
  for (const auto [low, high, count] : bins) {
    if (below <= count) return std::lerp(low, high, static_cast<float>(below / count));
    below -= count;
  }
  return bins.back().high;
}

// One end of a range, as a magnitude, with the squared error of what it cuts off.
struct Cut {
  double limit;
  double error;
};

// The cuts on one side of zero, from the outside in. The first cuts nothing off.
std::vector<Cut> cuts_of(Bins bins, double sign, double extreme) {
  if (sign > 0) std::ranges::reverse(bins);
  std::vector<Cut> cuts{{extreme, 0}};
  double count = 0, sum = 0, squares = 0;
  for (const Histogram::Bin& bin : bins) {
    const double limit = std::min(sign * bin.low, sign * bin.high);
    if (limit <= 0) break;
    const double middle = std::min(sign * (double{bin.low} + bin.high) / 2, extreme);
    count += bin.count;
    sum += bin.count * middle;
    squares += bin.count * middle * middle;
    cuts.push_back({limit, squares - 2 * limit * sum + limit * limit * count});
  }
  return cuts;
}

// Minimises the error of clipping plus step² / 12 for each element but the zeros, one end at a time.
Range least_squares_range(const Bins& bins, Range observed) {
  double rounded = 0;
  for (const Histogram::Bin& bin : bins) rounded += bin.low == bin.high ? 0 : bin.count;
  const std::array cuts{cuts_of(bins, -1, -observed.with_zero().min),
                        cuts_of(bins, 1, observed.with_zero().max)};
  std::array best{cuts[0][0], cuts[1][0]};
  for (const int side : {0, 1, 0, 1}) {
    best[side] = std::ranges::min(cuts[side], {}, [&](const Cut& cut) {
      const double step = (cut.limit + best[1 - side].limit) / 255;
      return cut.error + rounded * step * step / 12;
    });
  }
  return {static_cast<float>(-best[0].limit), static_cast<float>(best[1].limit)};
}

// The magnitudes but zero, in `size` equal bins up to `peak`.
std::vector<double> linear_histogram(const Bins& bins, double peak, int size) {
  std::vector<double> counts(size);
  for (const auto [low, high, count] : bins) {
    const double first = std::min(std::abs(low), std::abs(high)) / peak * size;
    const double last = std::min(std::max(std::abs(low), std::abs(high)) / peak, 1.0) * size;
    if (first >= last && low != high) counts.back() += count;
    for (int i = static_cast<int>(std::min(first, last)); i < last && first < last; ++i) {
      counts[i] += count * (std::min(last, i + 1.0) - std::max<double>(first, i)) / (last - first);
    }
  }
  return counts;
}

// KL(P ‖ Q). P is the first `kept` bins, with all the rest added to the last of them. Q is the same bins
// without the rest, as `levels` codes can tell them apart.
double divergence(std::span<const double> counts, int kept, int levels) {
  const double inside = std::accumulate(counts.begin(), counts.begin() + kept, 0.0);
  const double outside = std::accumulate(counts.begin() + kept, counts.end(), 0.0);
  double sum = 0;
  for (int level = 0; level < levels; ++level) {
    const int first = level * kept / levels, last = (level + 1) * kept / levels;
    const std::span<const double> cell = counts.subspan(first, last - first);
    const double filled = std::max<double>(1, std::ssize(cell) - std::ranges::count(cell, 0.0));
    const double q = std::max(std::accumulate(cell.begin(), cell.end(), 0.0) / filled / inside, 1e-12);
    for (int i = first; i < last; ++i) {
      const double p = (counts[i] + (i == kept - 1 ? outside : 0)) / (inside + outside);
      if (p > 0) sum += p * std::log(p / q);
    }
  }
  return sum;
}

Range least_divergence_range(const Bins& bins, Range observed) {
  constexpr int kBins = 2048;
  const std::vector<double> counts = linear_histogram(bins, observed.peak(), kBins);
  const int levels = observed.min < 0 && observed.max > 0 ? 128 : 256;
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::pair best{divergence(counts, kBins, levels), kBins};
  for (int kept = levels; kept < kBins; kept += 16) {
    // Cutting nearly everything off leaves one spike, which Q matches all too well.
    if (std::accumulate(counts.begin(), counts.begin() + kept, 0.0) < 0.9 * total) continue;
    best = std::min(best, {divergence(counts, kept, levels), kept});
  }
  const float limit = observed.peak() * (static_cast<float>(best.second) / kBins);
  return {-limit, limit};
}

Range histogram_range(const TensorStatistics& tensor, const RangeSettings& settings) {
  const Range observed = observed_range(tensor);
  const Bins bins = tensor.histogram.bins();
  if (bins.empty() || observed.peak() == 0) return observed;
  const Range range = settings.method == RangeMethod::kElementPercentile
                          ? Range{percentile_of(bins, settings.min_percentile.value_or(0.001)),
                                  percentile_of(bins, settings.max_percentile.value_or(99.999))}
                      : settings.method == RangeMethod::kEntropy ? least_divergence_range(bins, observed)
                                                                 : least_squares_range(bins, observed);
  return {std::max(range.min, observed.min), std::min(range.max, observed.max)};
}

// With 16 bits, the error is nearly all from later samples that exceed the range, so one bit goes to them.
// An extreme that several samples reach exactly is a bound, and needs none.
Range with_headroom(const TensorStatistics& tensor) {
  const auto widened = [](const std::vector<float>& extremes, float extreme) {
    return std::ranges::count(extremes, extreme) > 1 || std::abs(extreme) > 1e38F ? extreme : 2 * extreme;
  };
  const Range observed = observed_range(tensor);
  return observed.united({widened(tensor.min, observed.min), widened(tensor.max, observed.max)});
}

}  // namespace

Range observed_range(const TensorStatistics& tensor) {
  return {Range::of(tensor.min).min, Range::of(tensor.max).max};
}

Range whole_range(const TensorStatistics& tensor) {
  return {Range::of(tensor.channel_min).min, Range::of(tensor.channel_max).max};
}

Range choose_range(const TensorStatistics& tensor, const RangeSettings& settings, Element element) {
  const Range observed = observed_range(tensor);
  if (observed.is_empty() || !std::isfinite(observed.peak())) return observed;
  switch (settings.method) {
    case RangeMethod::kMinMax:
      return observed;
    case RangeMethod::kPercentile:
      return {percentile_of(without_nan(tensor.min), settings.min_percentile.value_or(1)),
              percentile_of(without_nan(tensor.max), settings.max_percentile.value_or(99))};
    case RangeMethod::kMovingAverage:
      return {moving_average(without_nan(tensor.min), &Range::min, settings),
              moving_average(without_nan(tensor.max), &Range::max, settings)};
    case RangeMethod::kElementPercentile:
      return histogram_range(tensor, settings);
    default:
      return element == Element::INT16 ? with_headroom(tensor) : histogram_range(tensor, settings);
  }
}

}  // namespace circlet
