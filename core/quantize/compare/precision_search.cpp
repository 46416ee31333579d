#include "quantize/compare/precision_search.h"

#include <cmath>

#include "ir/summary.h"
#include "quantize/compare/comparator.h"
#include "quantize/compare/raises.h"
#include "quantize/gptq/gptq.h"
#include "quantize/trials.h"

namespace circlet {
namespace {

// Other samples give a slightly different figure, so a search aims this many dB higher.
constexpr double kMargin = 0.5;
constexpr int kMostPrunings = 12;

// Without the goals. A budget starts from four bits.
QuantizeSettings starting_settings(QuantizeSettings settings) {
  if (settings.size_budget && bits_of(settings.weight_type()) != 4) {
    const bool is_unsigned = (settings.weights ? settings.weights : settings.activations) == Element::UINT8;
    settings.weights = is_unsigned ? Element::UINT4 : Element::INT4;
  }
  settings.target_sqnr.reset();
  settings.size_budget.reset();
  return settings;
}

// GPTQ does far better on the samples that it has seen, so a target is then measured on others.
struct SampleSplit {
  explicit SampleSplit(const Draft& draft) {
    const bool holds_out = draft.settings.target_sqnr && wants_gptq(starting_settings(draft.settings)) &&
                           draft.samples.size() >= 8;
    for (size_t i = 0; i < draft.samples.size(); ++i) {
      if (!holds_out || i % 4 != 3) fitted.push_back(draft.samples[i]);
      if (!holds_out || i % 4 == 3) measured.push_back(draft.samples[i]);
    }
  }

  std::vector<Sample> fitted;
  std::vector<Sample> measured;
};

// One job, and then its result measured.
class Try {
 public:
  Try(const Draft& draft, const SampleSplit& samples, const QuantizeSettings& settings)
      : job(draft.model, draft.statistics, settings,
            spread_evenly(samples.fitted,
                          QuantizationJob::samples_wanted(
                              draft.model, settings,
                              std::max<int>(draft.statistics.samples, std::ssize(draft.samples))))),
        layers(settings.layers),
        model_(draft.model),
        samples_(samples.measured) {}

  bool step() {
    if (!is_quantized_) {
      is_quantized_ = !job.step();
      return true;
    }
    if (samples_.empty()) return false;
    if (!comparator_) comparator_.emplace(model_, job.result().module, Comparator::Detail::kOutputs);
    comparator_->add(samples_[sample_++]);
    if (sample_ < samples_.size()) return true;
    sqnr = comparator_->result().sqnr;
    comparator_.reset();
    return false;
  }

  int64_t bytes() const { return summarize(job.result().module).weight_bytes; }

  QuantizationJob job;
  const std::vector<LayerSettings> layers;
  double sqnr = -kMostDecibels;

 private:
  const Module& model_;
  std::span<const Sample> samples_;
  bool is_quantized_ = false;
  std::optional<Comparator> comparator_;
  size_t sample_ = 0;
};

// The raises are in order of worth, so it looks for the shortest run of them that will do.
class Search : public Stage {
 public:
  explicit Search(Draft& draft)
      : draft_(draft), goals_(draft.settings), start_(starting_settings(draft.settings)), samples_(draft) {
    require(!goals_.target_sqnr || !draft.samples.empty(),
            "--target-sqnr is measured on samples; give --data");
    require(!goals_.target_sqnr || std::abs(*goals_.target_sqnr) <= kMostDecibels - kMargin,
            "--target-sqnr must be under {} dB", kMostDecibels);
    if (goals_.size_budget)
      require_room(summarize(quantize(draft.model, draft.statistics, start_).module).weight_bytes);
    begin({}, &Search::judge_start);
  }

  bool step() override {
    if (ranking_) {
      if (!ranking_->step()) choose_raises();
    } else if (!try_->step()) {
      (this->*judge_)();
    }
    return !draft_.result;
  }

  Progress progress() const override {
    if (ranking_) return ranking_->progress();
    Progress progress = try_->job.progress();
    progress.stage = formatted("Try {}: {}", tries_, progress.stage);
    return progress;
  }

 private:
  using Judge = void (Search::*)();

  void begin(std::span<const Raise> raises, Judge judge) {
    try_.reset();
    try_ = std::make_unique<Try>(draft_, samples_, with_raises(start_, raises));
    judge_ = judge;
    ++tries_;
  }

  void begin_run(size_t length, Judge judge) { begin(std::span(raises_).first(length_ = length), judge); }

  bool reaches(double margin) const {
    return goals_.target_sqnr && try_->sqnr >= *goals_.target_sqnr + margin;
  }
  bool fits() const { return !goals_.size_budget || try_->bytes() <= *goals_.size_budget; }

  void require_room(int64_t least) const {
    require(least <= goals_.size_budget.value_or(least),
            "even with four bits the weights take {} bytes, which is over the --size-budget of {}", least,
            goals_.size_budget.value_or(0));
  }

  void judge_start() {
    require_room(try_->bytes());
    start_sqnr_ = try_->sqnr;
    if (reaches(0)) return finish(*try_);
    ranking_.emplace(try_->job.draft(), draft_.samples, goals_.size_budget.has_value());
  }

  void choose_raises() {
    QuantizeSettings settings = start_;
    settings.size_budget = goals_.size_budget;
    int64_t room = goals_.size_budget.value_or(try_->bytes()) - try_->bytes();
    for (Raise& raise : list_raises(try_->job.draft().model, settings, ranking_->sources())) {
      if (raise.bytes > room) continue;
      room -= raise.bytes;
      raises_.push_back(std::move(raise));
    }
    ranking_.reset();
    goals_.target_sqnr ? judge_run() : begin_run(raises_.size(), &Search::judge_size);
  }

  // A try may add a bias that the first had not.
  void judge_size() { fits() ? finish(*try_) : begin_run(length_ - 1, &Search::judge_size); }

  void judge_run() {
    const bool is_last = length_ == raises_.size();
    const double sqnr = try_->sqnr;
    if (fits() && reaches(is_last ? 0 : kMargin)) {
      enough_ = length_;
      best_ = std::move(try_);
    } else {
      require(!is_last,
              "the output reaches only {:.1f} dB with every layer raised that {} allow; lower --target-sqnr",
              sqnr,
              goals_.size_budget ? "the size budget and the qconf"
                                 : "the runtime, the qconf and the input and output types");
      too_few_ = length_;
    }
    if (!best_) return begin_run(predicted_length(sqnr), &Search::judge_run);
    // A try with GPTQ takes long, and its figure wavers by more than one raise is worth.
    if (enough_ - too_few_ > (wants_gptq(start_) ? 1 + enough_ / 6 : 1))
      return begin_run((too_few_ + enough_) / 2, &Search::judge_run);
    raises_.resize(enough_);
    length_ = enough_ - 1;
    prune();
  }

  // If noises add up, from the run that has just fallen short.
  size_t predicted_length(double sqnr) const {
    double left = 0;
    for (size_t i = too_few_; i < raises_.size(); ++i) left += raises_[i].noise;
    const double allowed = left * std::pow(10, (sqnr - *goals_.target_sqnr - kMargin) / 10);
    size_t length = too_few_;
    while (length < raises_.size() && (left > allowed || length <= too_few_ + too_few_ / 4))
      left -= raises_[length++].noise;
    return length;
  }

  // The last raise may have made earlier ones needless.
  void prune() {
    if (length_ == 0 || ++prunings_ > kMostPrunings || wants_gptq(start_)) return finish(*best_);
    std::vector<Raise> fewer = raises_;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(--length_));
    begin(fewer, &Search::judge_pruned);
  }

  void judge_pruned() {
    if (fits() && reaches(kMargin)) {
      raises_.erase(raises_.begin() + static_cast<ptrdiff_t>(length_));
      best_ = std::move(try_);
    }
    prune();
  }

  void finish(const Try& chosen) {
    Quantized& result = draft_.result.emplace(chosen.job.result());
    result.layers = chosen.layers;
    std::string text;
    for (const LayerSettings& entry : std::span(chosen.layers).subspan(start_.layers.size())) {
      text += formatted("{} {} to {}", text.empty() ? "Raised layers:" : ",", entry.names.size(),
                        entry.weights ? name_of(*entry.weights) + " weights" : name_of(entry.activations));
    }
    text =
        (text.empty() ? "Raised no layer" : text) + formatted(". The weights take {} bytes", chosen.bytes());
    if (!draft_.samples.empty())
      text += formatted(", and the output went from {:.1f} to {:.1f} dB on {} of the samples", start_sqnr_,
                        chosen.sqnr, samples_.measured.size());
    if (start_.weight_type() != goals_.weight_type())
      text += formatted(". The qconf goes with --weights {}", name_of(start_.weight_type()));
    result.notes.push_back({Note::Kind::kChoice, "", text + "."});
  }

  Draft& draft_;
  const QuantizeSettings goals_;
  const QuantizeSettings start_;
  const SampleSplit samples_;
  double start_sqnr_ = 0;
  std::optional<NoiseRanking> ranking_;
  std::vector<Raise> raises_;

  std::unique_ptr<Try> try_;
  Judge judge_ = nullptr;
  int tries_ = 0;
  size_t length_ = 0;  // Of the run that is being tried; in pruning, the raise that is left out.
  size_t too_few_ = 0;
  size_t enough_ = 0;
  std::unique_ptr<Try> best_;
  int prunings_ = 0;
};

}  // namespace

int search_samples_wanted(const Module& module, const QuantizeSettings& settings, int available) {
  constexpr double kWorkOfOneTry = 2e10;
  const int measured = static_cast<int>(std::clamp(kWorkOfOneTry / work_of(module), 16.0, 256.0));
  return std::max(std::min(measured, available),
                  QuantizationJob::samples_wanted(module, starting_settings(settings), available));
}

std::unique_ptr<Stage> precision_search(Draft& draft) { return std::make_unique<Search>(draft); }

}  // namespace circlet
