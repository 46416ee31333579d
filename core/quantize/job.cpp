#include "quantize/job.h"

#include "quantize/compare/precision_search.h"
#include "quantize/concatenations.h"
#include "quantize/global_pools.h"
#include "quantize/gptq/ggml_blocks.h"
#include "quantize/gptq/gptq.h"
#include "quantize/operands.h"
#include "quantize/precisions.h"
#include "quantize/runtimes.h"
#include "quantize/trials.h"

namespace circlet {
namespace {

void check_ranges(const RangeSettings& ranges) {
  for (const std::optional<double> percentile : {ranges.min_percentile, ranges.max_percentile}) {
    require(!percentile || (*percentile >= 0 && *percentile <= 100),
            "a percentile must be from 0 to 100, not {}", percentile.value_or(0));
  }
  require(ranges.moving_average_batch >= 1, "the moving average's batch must be at least 1, not {}",
          ranges.moving_average_batch);
  require(ranges.moving_average_constant >= 0 && ranges.moving_average_constant <= 1,
          "the moving average's constant must be from 0 to 1, not {}", ranges.moving_average_constant);
}

}  // namespace

void QuantizationJob::check(const Module& module, const QuantizeSettings& settings) {
  check_ranges(settings.ranges);
  const Requests requests(module, settings);
  input_types(module, settings);
  output_types(module, settings);
  require(settings.block_size >= 0 && (settings.block_size == 0 || settings.weights_only),
          "a block size must be above 0, and needs float activations; add --weights-only");
  for (const Graph& graph : module.graphs) std::ranges::for_each(graph.nodes(), require_fitting_operands);
  require_runnable(settings.target, module, [&](int graph, const Node& node) {
    const Precision precision = requests.of(graph, node);
    return !precision.is_float() && obstacle_to(precision, node, settings.target).empty();
  });
}

int QuantizationJob::samples_wanted(const Module& module, const QuantizeSettings& settings, int available) {
  if (wants_search(settings)) return search_samples_wanted(module, settings, available);
  const bool tries = settings.ranges.method == RangeMethod::kAutomatic && !settings.weights_only;
  return std::max(tries ? trial_samples(module, available) : 0,
                  gptq_samples_wanted(module, settings, available));
}

QuantizationJob::QuantizationJob(Module module, Statistics statistics, QuantizeSettings settings,
                                 std::vector<Sample> samples)
    : draft_{std::move(module), std::move(statistics), std::move(settings), {}, std::move(samples)} {
  check(draft_.model, draft_.settings);
  if (!draft_.settings.weights_only || draft_.statistics.samples > 0) {
    require(draft_.statistics.samples > 0,
            "there are no calibration samples; give data, or quantize only the weights");
    draft_.statistics.require_model(draft_.model);
  }
  if (wants_search(draft_.settings)) {
    waiting_.emplace_back(precision_search);
    return;
  }
  for (Graph& graph : draft_.model.graphs) make_names_unique(graph);
  if (draft_.settings.split_outputs)
    draft_.model = split_outputs(std::move(draft_.model), draft_.settings.output_types);
  if (draft_.settings.ranges.method == RangeMethod::kAutomatic) global_pools_to_means(draft_);
  waiting_.emplace_back(make_trials);
  // The trials judge a cruder correction than that of GPTQ, so only the user can turn this one off.
  waiting_.emplace_back([corrects = draft_.settings.correct_biases.value_or(true)](Draft& draft) {
    return gptq_stage(draft, corrects);
  });
}

bool QuantizationJob::step() {
  if (!stage_ && !waiting_.empty()) {
    stage_ = waiting_.front()(draft_);
    waiting_.pop_front();
    return true;
  }
  if (stage_) {
    if (!stage_->step()) stage_.reset();
    return true;
  }
  if (draft_.result) return false;
  Quantized& result =
      draft_.result.emplace(quantize(draft_.model, draft_.statistics, draft_.settings, draft_.weights));
  result.notes.insert(result.notes.begin(), draft_.notes.begin(), draft_.notes.end());
  result.gains = draft_.gains;
  if (draft_.settings.target == Target::kOne) store_blocks_as_ggml(result.module);
  return false;
}

Progress QuantizationJob::progress() const {
  return stage_ ? stage_->progress() : Progress{"Quantizing", 0, 1};
}

}  // namespace circlet
