// The calls that record, merge and show statistics.
#include "api/statistics.h"

#include <algorithm>
#include <cmath>

#include "api/task.h"
#include "quantize/calibrator.h"
#include "quantize/gptq/hessians.h"
#include "support/text.h"

namespace circlet::api {
namespace {

constexpr std::string_view kHessianPrefix = "hessian/";

struct KeptStatistics : Object {
  Statistics statistics;
};

KeyedArrays arrays_of(const Statistics& statistics) {
  const NamedArrays arrays = statistics.to_arrays();
  return {arrays.begin(), arrays.end()};
}

class Calibration : public Task {
 public:
  explicit Calibration(const Json& request)
      : Task(request),
        hessians_(request.value("hessian", false) ? std::make_unique<HessianObserver>(model->module)
                                                  : nullptr),
        calibrator_(model->module, std::vector<ExecutionObserver*>(hessians_ ? 1 : 0, hessians_.get())) {}

  void add(LabelledSample sample) override { calibrator_.add(sample.inputs); }
  KeyedArrays take() override {
    Statistics statistics = calibrator_.take();
    if (hessians_) statistics.averages = hessians_->take(statistics.samples);
    return arrays_of(statistics);
  }

 private:
  std::unique_ptr<HessianObserver> hessians_;
  Calibrator calibrator_;
};

Json start_calibrating(const Json& request) { return keep(std::make_shared<Calibration>(request)); }

Json new_statistics(const Json&) { return keep(std::make_shared<KeptStatistics>()); }

Json merge_statistics(const Json& request) {
  const KeyedArrays arrays = arrays_from(request.at("arrays"));
  Statistics later = Statistics::from_arrays({arrays.begin(), arrays.end()});
  Statistics& statistics = statistics_from(request);
  if (statistics.samples == 0) {
    statistics = std::move(later);
  } else {
    statistics.merge(later);
  }
  return nullptr;
}

Json describe_statistics(const Json& request) {
  const Statistics& statistics = statistics_from(request);
  std::vector<std::string> hessians;
  for (const auto& [name, array] : statistics.averages) {
    if (name.starts_with(kHessianPrefix)) hessians.push_back(name.substr(kHessianPrefix.size()));
  }
  return {{"handle", request.at("statistics")}, {"samples", statistics.samples}, {"hessians", hessians}};
}

Json statistics_arrays(const Json& request) { return json_of(arrays_of(statistics_from(request))); }

// The recorded bins widen with their magnitude; each is shared out among bins of equal width.
Json activation_histogram(const Json& request) {
  constexpr int kBins = 64;
  const auto& tensors = statistics_from(request).tensors;
  const auto found = tensors.find(request.at("tensor"));
  if (found == tensors.end()) return nullptr;
  const std::vector<Histogram::Bin> recorded = found->second.histogram.bins();
  if (recorded.empty()) return nullptr;
  const double min = recorded.front().low;
  const double max = recorded.back().high;
  const auto position = [&](double real) { return max > min ? (real - min) / (max - min) * kBins : 0; };
  std::vector<double> counts(kBins);
  for (const Histogram::Bin& bin : recorded) {
    const double low = position(bin.low);
    const double high = position(bin.high);
    if (!(high > low)) counts[std::clamp(static_cast<int>(low), 0, kBins - 1)] += bin.count;
    for (int k = static_cast<int>(low); high > low && k < high && k < kBins; ++k) {
      counts[k] += bin.count * (std::min<double>(high, k + 1) - std::max<double>(low, k)) / (high - low);
    }
  }
  return {{"min", min}, {"max", max}, {"counts", counts}};
}

// The mean magnitude in each of size × size cells, over all channels.
Tensor reduced(const Tensor& hessian, int size) {
  const int side = hessian.shape()[-1];
  std::vector<float> sums(static_cast<size_t>(size) * size);
  std::vector<float> counts(sums.size());
  size_t index = 0;
  for (const float element : hessian.values<float>()) {
    const size_t cell = (index / side % side) * size / side * size + (index % side) * size / side;
    sums[cell] += std::abs(element);
    ++counts[cell];
    ++index;
  }
  std::ranges::transform(sums, counts, sums.begin(), std::divides());
  return Tensor::of({size, size}, std::move(sums));
}

Json read_hessian(const Json& request) {
  const std::string layer = request.at("tensor");
  const NamedArrays& averages = statistics_from(request).averages;
  const auto found = averages.find(std::string(kHessianPrefix) + layer);
  require(found != averages.end(), "no Hessian was recorded for {}", quote(layer));
  const Tensor& hessian = found->second;
  if (!request.contains("size")) return json_of(hessian);
  return json_of(reduced(hessian, std::max(std::min(request["size"].get<int>(), hessian.shape()[-1]), 1)));
}

const Endpoint kStatisticsEndpoints[] = {
    {"startCalibrating", start_calibrating},
    {"newStatistics", new_statistics},
    {"mergeStatistics", merge_statistics},
    {"describeStatistics", describe_statistics},
    {"statisticsArrays", statistics_arrays},
    {"activationHistogram", activation_histogram},
    {"hessian", read_hessian},
};

}  // namespace

Statistics& statistics_from(const Json& request) {
  return find<KeptStatistics>(request.at("statistics"))->statistics;
}

}  // namespace circlet::api
