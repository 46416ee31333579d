// GPTQ on a real network, against what its peers reach on the same pictures.
#include "accuracy/samples.h"
#include "conformance/shared.h"
#include "ops/layer_geometry.h"
#include "passes/optimize.h"
#include "quantize/compare/comparator.h"
#include "quantize/compare/report.h"

namespace circlet {
namespace {

// Textbook GPTQ has 75.1% and 12.2 dB.
TEST(GptqResnet8, KeepsItsAccuracyWithFourBits) {
  const Module model = read_shared_model("real/models/resnet8/model.circle");
  const std::vector<Sample> samples = cifar_pictures("test");
  const std::vector<int64_t> labels = read_npz("real/data/cifar10_test.npz").at("labels").integers();
  const Module quantized = run_job(model, {}, {.weights = Element::INT4, .weights_only = true},
                                   {samples.begin(), samples.begin() + 100})
                               .module;
  for (const Node& node : quantized.main().nodes()) {
    if (const Value* weights = constant_weights(node)) EXPECT_EQ(weights->type.element, Element::INT4);
  }
  Comparator comparator(model, quantized, Comparator::Detail::kOutputs);
  for (size_t i = 0; i < samples.size(); ++i) comparator.add(samples[i], {&labels[i], 1});
  EXPECT_DOUBLE_EQ(comparator.result().accuracy->first, 0.777);
  EXPECT_GE(comparator.result().accuracy->second, 0.765);
  EXPECT_GE(compare(model, quantized, std::span(samples).subspan(500, 100)).sqnr, 15.2);
}

// ONE's uint8 per channel has 24.3 dB.
TEST(GptqResnet8, BeatsOneWithEightBits) {
  const Module model = read_shared_model("real/models/resnet8/model.circle");
  const Module quantized = run_job(model, {.activations = Element::INT8, .rounding = Rounding::kGptq},
                                   cifar_pictures("calibration"))
                               .module;
  const std::vector<Sample> samples = cifar_pictures("test");
  EXPECT_GE(compare(model, quantized, std::span(samples).subspan(500, 200)).sqnr, 24.3 + 3);
}

TEST(AccuracyCorpus, EveryModelEqualsItselfAndSurvivesGptq) {
  for (const SharedModel& shared : corpus_models()) {
    if (!shared.has_result()) continue;
    Module model = shared.circle();
    const std::vector<Sample> samples{shared.inputs()};
    try {
      const Comparison same = compare(model, model, samples, Comparator::Detail::kLayers);
      EXPECT_EQ(same.sqnr, kMostDecibels) << shared.name;
      for (const LayerError& layer : same.layers)
        EXPECT_GT(layer.own.value_or(layer.accumulated).sqnr, 100) << shared.name;

      if (std::ranges::none_of(model.main().nodes(), is_layer)) continue;
      apply_passes(model, {"fold_dequantize", "fold_densify"});
      const Module rounded =
          run_job(model,
                  {.activations = Element::INT16, .weights = Element::INT8, .rounding = Rounding::kGptq},
                  samples)
              .module;
      const Comparison comparison = compare(model, rounded, samples, Comparator::Detail::kLayers);
      EXPECT_GT(comparison.sqnr, 25) << shared.name;
      EXPECT_FALSE(html_report(comparison).contains("nan")) << shared.name;
    } catch (const Error& error) {
      ADD_FAILURE() << shared.name << ": " << error.what();
    }
  }
}

}  // namespace
}  // namespace circlet
