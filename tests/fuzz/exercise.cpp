#include "fuzz/exercise.h"

#include <cstdlib>
#include <iostream>
#include <ranges>
#include <set>

#include "formats/model_file.h"
#include "formats/text.h"
#include "interpreter/interpreter.h"
#include "ir/inference.h"
#include "ir/summary.h"
#include "passes/optimize.h"
#include "quantize/calibrator.h"
#include "quantize/job.h"
#include "support/random.h"

namespace circlet {
namespace {

void expect_readable(const Module& module, Format format) {
  Bytes file;
  if (!attempt([&] { file = write_model(module, format); })) return;
  attempt([&] {
    try {
      read_model(file);
    } catch (const Error& error) {
      std::cerr << "Cannot read back ." << name_of(format) << ": " << error.what() << "\n"
                << print_view(module);
      std::abort();
    }
  });
}

std::vector<Tensor> sample_for(const Module& module, Random& random) {
  std::vector<Tensor> inputs;
  for (const Value* input : module.main().inputs()) {
    const Type plain{input->type.element, input->shape().settled()};
    std::vector<float> values(plain.checked_count());
    for (float& value : values) value = random.real(-1.2F, 2.4F);
    inputs.push_back(plain.element == Element::STRING ? Tensor::zeros(plain)
                                                      : Tensor::from_reals(plain, values));
  }
  return inputs;
}

// Under the sanitizers, an endless loop would take many seconds to reach the interpreter's own limit.
class LoopStopper : public ExecutionObserver {
 public:
  explicit LoopStopper(const Module& module) {
    for (const Graph& subgraph : module.graphs | std::views::drop(1)) {
      for (const Value& value : subgraph.values()) watched_.insert(&value);
    }
  }
  bool wants_tensor(const Value& value) const override { return watched_.contains(&value); }
  void tensor_written(const Value&, const Slot&) override { require(++writes_ < 2000, "the loop is long"); }

 private:
  std::set<const Value*> watched_;
  int writes_ = 0;
};

void run_twice(const Module& module, Random& random) {
  LoopStopper stopper(module);
  Interpreter interpreter(module, {&stopper});
  interpreter.run(sample_for(module, random));
  interpreter.run(sample_for(module, random));
}

Module optimized(const Module& module, Random& random) {
  OptimizeSettings settings{.level = 2, .verify = random.chance(0.25), .explain = true};
  for (const Pass* pass : all_passes()) {
    if (pass->argument.empty() && pass->name != "disable_validation" && random.chance(0.2))
      settings.flags[std::string(pass->name)];
  }
  return optimize(module, settings).module;
}

Module quantized(const Module& module, Random& random) {
  using enum Element;
  QuantizeSettings settings;
  settings.activations = random.pick(std::array{UINT8, INT8, INT16});
  if (random.chance(0.3)) settings.weights = random.pick(std::array{INT4, INT8});
  if (random.chance(0.3)) settings.granularity = Granularity::kLayer;
  if (random.chance(0.1)) settings.target_sqnr = 60;
  settings.weights_only = random.chance(0.1);
  settings.split_outputs = random.chance(0.2);

  QuantizationJob::check(module, settings);
  const std::vector<Sample> samples{sample_for(module, random), sample_for(module, random)};
  QuantizationJob job(module, calibrate(module, samples), settings, samples);
  while (job.step()) job.progress();
  return job.result().module;
}

}  // namespace

void exercise(const std::function<Module()>& open) {
  Module module;
  std::string view;
  if (!attempt([&] { view = print_view(module = open()); })) return;
  if (std::getenv("SHOW_MODEL")) std::cerr << view;

  Random random(std::hash<std::string>{}(view));
  const auto save_and_run = [&](const Module& model) {
    expect_readable(model, random.pick(std::array{Format::kCircle, Format::kTflite, Format::kText}));
    return attempt([&] { run_twice(model, random); });
  };
  attempt([&] { summarize(module); });
  attempt([&] {
    Graph graph = module.main();
    infer_shapes(graph);
  });
  const bool runs = save_and_run(module);
  attempt([&] { save_and_run(optimized(module, random)); });
  if (runs) attempt([&] { save_and_run(quantized(module, random)); });
}

}  // namespace circlet
