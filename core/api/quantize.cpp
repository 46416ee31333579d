// The calls that quantize a model, or edit a quantized one.
#include <algorithm>
#include <chrono>

#include "api/compare.h"
#include "api/quantize_settings.h"
#include "api/statistics.h"
#include "api/task.h"
#include "ir/summary.h"
#include "passes/optimize.h"
#include "quantize/compare/diagnosis.h"
#include "quantize/conversions.h"
#include "quantize/job.h"

namespace circlet::api {
namespace {

// Collects the samples that the job wants, and then runs it.
class Quantizing : public Task {
 public:
  explicit Quantizing(const Json& request)
      : Task(request),
        settings_(quantize_settings_from(request)),
        statistics_(request.contains("statistics") ? statistics_from(request) : Statistics()) {}

  void add(LabelledSample sample) override { samples_.push_back(std::move(sample.inputs)); }

  Json step() override {
    if (!job_) job_.emplace(model->module, std::move(statistics_), settings_, std::move(samples_));
    // Many of the job's steps are too short to be worth a reply each.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    do {
      if (!job_->step()) return nullptr;
    } while (std::chrono::steady_clock::now() < deadline);
    const Progress progress = job_->progress();
    return {{"stage", progress.stage}, {"done", progress.done}, {"total", progress.total}};
  }

  const QuantizationJob& job() const { return job_.value(); }

 private:
  QuantizeSettings settings_;
  Statistics statistics_;
  std::vector<Sample> samples_;
  std::optional<QuantizationJob> job_;
};

Json prepare_model(const Json& request) {
  const auto model = model_from(request);
  Module module = model->module;
  apply_passes(module, {"fold_dequantize", "fold_densify"});
  if (request.at("settings").value("oneDefaults", false))
    module = round_weights(module, quantize_settings_from(request));
  return keep_model(std::move(module), model->format);
}

Json plan_quantization(const Json& request) {
  const Module& module = model_from(request)->module;
  const QuantizeSettings settings = quantize_settings_from(request);
  QuantizationJob::check(module, settings);
  // Measuring the result should take a moment, whatever the model.
  const int64_t test_samples =
      std::clamp<int64_t>(1'000'000'000 / (summarize(module).multiply_adds + 1), 4, 64);
  const int samples = QuantizationJob::samples_wanted(module, settings, request.at("available"));
  return {{"calibrates", !settings.weights_only},
          {"samples", samples},
          {"testSamples", settings.target_sqnr ? samples : test_samples}};
}

Json start_quantizing(const Json& request) { return keep(std::make_shared<Quantizing>(request)); }

Json finish_quantizing(const Json& request) {
  const auto task = find<Quantizing>(request.at("task"));
  const Draft& draft = task->job().draft();
  const Quantized& result = task->job().result();
  Json json = keep_model(result.module, task->model->format);
  json["quantization"] = {
      {"notes", json_array(result.notes, [](const Note& note) { return note.text; })},
      {"diagnoses", json_of(diagnose_calibration(draft.model, draft.statistics, result.module))},
      {"gains", json_array(result.gains, [](const RoundingGain& gain) {
         return Json{{"tensor", gain.tensor}, {"decibels", gain.decibels}};
       })}};
  if (result.layers) json["quantization"]["config"] = json_of(*result.layers);
  return json;
}

// The settings' lists of these names, which must be equally long.
std::vector<Json> parallel_lists(const Json& settings, std::initializer_list<const char*> keys,
                                 std::string_view flags) {
  std::vector<Json> lists;
  for (const char* key : keys) {
    lists.push_back(settings.value(key, Json::array()));
    require(!lists.back().empty() && lists.back().size() == lists[0].size(), "give {} equally often", flags);
  }
  return lists;
}

Module converted(Module module, const Json& settings) {
  if (settings.value("forceQuantparam", false)) {
    const auto lists = parallel_lists(settings, {"tensorName", "scale", "zeroPoint"},
                                      "--tensor-name, --scale and --zero-point");
    for (size_t i = 0; i < lists[0].size(); ++i)
      module = force_quantization(module, lists[0][i], lists[1][i], lists[2][i]);
    return module;
  }
  if (settings.value("copyQuantparam", false)) {
    const auto lists = parallel_lists(settings, {"srcTensorName", "dstTensorName"},
                                      "--src-tensor-name and --dst-tensor-name");
    for (size_t i = 0; i < lists[0].size(); ++i) module = copy_quantization(module, lists[0][i], lists[1][i]);
    return module;
  }
  if (settings.value("fakeQuantize", false)) return fake_quantize(module);
  if (settings.value("requantize", false)) return requantize(module);
  require(settings.value("absorbQuantizePairs", false),
          "tensor names go with --force-quantparam or --copy-quantparam");
  return absorb_quantize_pairs(module);
}

Json convert_quantization(const Json& request) {
  const auto model = model_from(request);
  return keep_model(converted(model->module, request.at("settings")), model->format);
}

const Endpoint kQuantizeEndpoints[] = {
    {"prepare", prepare_model},
    {"planQuantization", plan_quantization},
    {"startQuantizing", start_quantizing},
    {"finishQuantizing", finish_quantizing},
    {"convertQuantization", convert_quantization},
};

}  // namespace
}  // namespace circlet::api
