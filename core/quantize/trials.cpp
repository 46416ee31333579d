#include "quantize/trials.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "interpreter/interpreter.h"
#include "ir/summary.h"

#include "quantize/equalization.h"

#include "quantize/operands.h"

namespace circlet {
namespace {

constexpr int kUsualRuns = 6;               // Of each sample: the float model and five trials.
constexpr int kSamplesForAllMethods = 16;   // With fewer, further trials would mostly pick noise.
constexpr int kTensorsForAllMethods = 300;  // Entropy takes a millisecond for each.
constexpr double kMomentOfWork = 4e9;       // In multiply-adds.
constexpr double kWorkPerElement = 16;

struct Method {
  RangeMethod ranges;
  bool equalizes;
  bool corrects_biases;
};

using Change = std::function<void(Method&)>;

Change ranges_by(RangeMethod ranges) {
  return [ranges](Method& method) { method.ranges = ranges; };
}

std::string describe(const Method& method) {
  const std::array ranges{
      "", "min-max", "percentile", "moving-average", "element-percentile", "least-squares", "entropy"};
  return formatted("{} ranges, {} equalisation and {} bias correction",
                   ranges[std::to_underlying(method.ranges)], method.equalizes ? "with" : "without",
                   method.corrects_biases ? "with" : "without");
}

// An element that is missing, as when a detector finds fewer boxes, counts as 0.
double squared_error(std::span<const float> exact, std::span<const float> found) {
  double sum = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double error = double{exact[i]} - (i < found.size() && std::isfinite(found[i]) ? found[i] : 0);
    if (std::isfinite(error)) sum += error * error;
  }
  return sum;
}

using Errors = std::vector<std::vector<double>>;  // By output and sample.

// Each sample's part in (other − error) / (other + error), averaged over the outputs. `errors` may be of
// only the first samples.
std::vector<double> falls_of(const Errors& errors, const Errors& others, std::span<const double> weights) {
  const double total_weight = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> falls(errors.empty() ? 0 : errors[0].size());
  for (size_t i = 0; i < errors.size(); ++i) {
    double both = DBL_MIN;
    for (size_t s = 0; s < falls.size(); ++s) both += errors[i][s] + others[i][s];
    for (size_t s = 0; s < falls.size(); ++s)
      falls[s] += weights[i] / total_weight * (others[i][s] - errors[i][s]) / both;
  }
  return falls;
}

// Whether the errors fall by half, or by a little on enough of the samples that it is not chance.
bool is_clear(std::span<const double> falls) {
  const double fall = std::accumulate(falls.begin(), falls.end(), 0.0);
  double variance = 0;
  for (const double part : falls) variance += std::pow(part - fall / static_cast<double>(falls.size()), 2);
  return fall > 1.0 / 3 || fall > 0.02 + 1.5 * std::sqrt(variance);
}

class Trials : public Stage {
 public:
  explicit Trials(Draft& draft)
      : draft_(draft), is_automatic_(draft.settings.ranges.method == RangeMethod::kAutomatic) {
    const QuantizeSettings& settings = draft.settings;
    const bool has_8_bits = !settings.weights_only && settings.weight_type() != Element::INT16;
    best_ = {is_automatic_ ? RangeMethod::kLeastSquares : settings.ranges.method,
             settings.equalize.value_or(is_automatic_ && has_8_bits),
             settings.correct_biases.value_or(is_automatic_)};
    if (best_.equalizes) prepare_equalized();
    if (!is_automatic_ || !has_8_bits || draft.samples.empty()) return;

    const size_t count = std::min<size_t>(
        trial_samples(draft.model, draft.statistics.samples, draft.samples[0]), draft.samples.size());
    for (size_t i = 0; i < count; ++i) samples_.push_back(draft.samples[i * draft.samples.size() / count]);
    list_changes();
    interpreter_.emplace(draft.model);
  }

  bool step() override {
    if (samples_.empty() || run_ > std::ssize(changes_)) {
      adopt_best();
      return false;
    }
    if (!interpreter_) start_trial();
    run_sample();
    if (++sample_ < std::ssize(samples_) && !is_behind_at_half_time()) return true;
    if (run_ > 0) judge_trial();
    interpreter_.reset();
    sample_ = 0;
    ++run_;
    return true;
  }

  Progress progress() const override {
    const int count = static_cast<int>(samples_.size());
    return {"Trying methods", run_ * count + sample_,
            std::max(1, (static_cast<int>(changes_.size()) + 1) * count)};
  }

 private:
  void prepare_equalized() {
    // Recorded Hessians are those of the channels as they are.
    const bool has_hessians = !draft_.statistics.averages.empty();
    require(!has_hessians || !draft_.settings.equalize,
            "equalisation would not fit the recorded Hessians; quantize from --data instead");
    equalized_ = draft_.model;
    equalized_statistics_ = has_hessians ? Statistics() : draft_.statistics;
    best_.equalizes = !has_hessians && equalize(equalized_, equalized_statistics_, draft_.settings);
  }

  void list_changes() {
    const QuantizeSettings& settings = draft_.settings;
    changes_.emplace_back([](Method&) {});
    if (settings.activation_type() != Element::INT16) {
      changes_.push_back(ranges_by(RangeMethod::kPercentile));
      changes_.push_back(ranges_by(RangeMethod::kMinMax));
      if (samples_.size() >= kSamplesForAllMethods &&
          draft_.statistics.tensors.size() <= kTensorsForAllMethods) {
        changes_.push_back(ranges_by(RangeMethod::kElementPercentile));
        changes_.push_back(ranges_by(RangeMethod::kEntropy));
      }
    }
    if (best_.equalizes && !settings.equalize)
      changes_.emplace_back([](Method& method) { method.equalizes = false; });
    if (!settings.correct_biases)
      changes_.emplace_back([](Method& method) { method.corrects_biases = false; });
  }

  QuantizeSettings settings_for(const Method& method) const {
    QuantizeSettings settings = draft_.settings;
    settings.ranges.method = method.ranges;
    settings.ranges.trim |= is_automatic_;
    settings.correct_biases = method.corrects_biases;
    return settings;
  }

  void start_trial() {
    tried_ = best_;
    changes_[run_ - 1](tried_);
    QuantizeSettings settings = settings_for(tried_);
    settings.input_types = {Element::FLOAT32};
    // Four bits, rounded to nearest, would drown the differences that are left after GPTQ.
    if (settings.rounding != Rounding::kNearest && bits_of(settings.weight_type()) == 4)
      settings.weights = settings.weights == Element::INT4 ? Element::INT8 : Element::UINT8;
    quantized_ = (tried_.equalizes ? quantize(equalized_, equalized_statistics_, settings)
                                   : quantize(draft_.model, draft_.statistics, settings))
                     .module;
    interpreter_.emplace(quantized_);
    errors_.assign(references_[0].size(), {});
  }

  void run_sample() {
    interpreter_->reset_state();
    std::vector<std::vector<float>> outputs;
    for (const Slot* output : interpreter_->run_in_place(samples_[sample_])) {
      const bool is_numeric = is_float(output->element()) || is_integer(output->element());
      outputs.push_back(is_numeric ? output->reals() : std::vector<float>());
    }
    if (run_ == 0) return references_.push_back(std::move(outputs));
    for (size_t i = 0; i < outputs.size(); ++i)
      errors_[i].push_back(squared_error(references_[sample_][i], outputs[i]));
  }

  std::vector<double> falls() const {
    // The error of an output with few elements is less certain, and counts less.
    std::vector<double> weights;
    for (const std::vector<float>& output : references_[0])
      weights.push_back(std::sqrt(std::clamp<double>(output.size(), 1, 256)));
    return falls_of(errors_, best_errors_, weights);
  }

  // Such a trial would hardly come out clearly ahead.
  bool is_behind_at_half_time() const {
    if (run_ <= 1 || sample_ != (std::ssize(samples_) + 1) / 2) return false;
    const std::vector<double> parts = falls();
    return std::accumulate(parts.begin(), parts.end(), 0.0) <= 0;
  }

  void judge_trial() {
    if (run_ > 1 && !is_clear(falls())) return;
    best_ = tried_;
    best_errors_ = errors_;
  }

  void adopt_best() {
    if (!samples_.empty()) {
      draft_.notes.push_back({Note::Kind::kChoice, "",
                              formatted("Chose {}: the best of {} methods on {} of the samples.",
                                        describe(best_), changes_.size(), samples_.size())});
    }
    draft_.settings = settings_for(best_);
    if (!best_.equalizes) return;
    draft_.model = std::move(equalized_);
    draft_.statistics = std::move(equalized_statistics_);
  }

  Draft& draft_;
  const bool is_automatic_;
  Module equalized_;
  Statistics equalized_statistics_;
  std::vector<Sample> samples_;
  std::vector<Change> changes_;
  std::vector<std::vector<std::vector<float>>> references_;  // By sample and output.
  Method best_{};
  Errors best_errors_;

  int run_ = 0;  // 0 for the float model, and then one for each change.
  int sample_ = 0;
  Method tried_{};
  Module quantized_;
  std::optional<Interpreter> interpreter_;
  Errors errors_;
};

}  // namespace

std::vector<Sample> spread_evenly(std::span<const Sample> samples, size_t count) {
  count = std::min(count, samples.size());
  std::vector<Sample> chosen;
  for (size_t k = 0; k < count; ++k) chosen.push_back(samples[(2 * k + 1) * samples.size() / (2 * count)]);
  return chosen;
}

double work_of(const Module& module) {
  auto work = static_cast<double>(summarize(module).multiply_adds + 1);
  for (const Value& value : module.main().values()) {
    if (is_activation(value) && value.shape().is_ranked())
      work += kWorkPerElement * static_cast<double>(value.shape().settled().count());
  }
  return work;
}

int trial_samples(const Module& module, int available, const Sample& sample) {
  double growth = 1;
  for (size_t i = 0; i < sample.size(); ++i) {
    const int64_t declared = module.main().inputs().at(i)->shape().settled().count();
    growth = std::max(
        growth, static_cast<double>(sample[i].count()) / static_cast<double>(std::max<int64_t>(declared, 1)));
  }
  const double runs = std::max(available / 8.0, kMomentOfWork / (work_of(module) * growth));
  return std::min(available, static_cast<int>(std::clamp(runs / kUsualRuns, 4.0, 64.0)));
}

std::unique_ptr<Stage> make_trials(Draft& draft) { return std::make_unique<Trials>(draft); }

}  // namespace circlet
