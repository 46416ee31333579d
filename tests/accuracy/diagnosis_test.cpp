#include "quantize/compare/diagnosis.h"

#include "accuracy/samples.h"
#include "quantize/compare/comparator.h"

namespace circlet {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

const QuantizeSettings kPlain{.activations = Element::INT8, .ranges = {.method = RangeMethod::kMinMax}};

auto Says(const std::string& problem, const std::string& remedy) {
  return AllOf(Field(&Diagnosis::problem, HasSubstr(problem)), Field(&Diagnosis::remedy, HasSubstr(remedy)));
}

std::vector<Diagnosis> diagnoses(const Module& first, const Module& second,
                                 const std::vector<Sample>& samples) {
  return compare(first, second, samples, Comparator::Detail::kLayers).diagnoses;
}

std::vector<Diagnosis> diagnoses(std::string_view text, const QuantizeSettings& settings = kPlain) {
  const Module module = parse_text(text);
  const auto samples = samples_for(module, 30);
  return diagnoses(module, run_job(module, settings, samples).module, samples);
}

constexpr std::string_view kHealthy = R"(
  input x: float32[16, 8]
  const w: float32[8, 8] = random(1)
  a = FULLY_CONNECTED(x, w)
  b = RELU(a)
  y = SOFTMAX(b)
  output y)";

TEST(Diagnosis, FindsNothingInAHealthyModel) { EXPECT_TRUE(diagnoses(kHealthy).empty()); }

TEST(Diagnosis, NamesUnlikeParts) {
  QuantizeSettings settings = kPlain;
  settings.output_types = {Element::INT8};
  constexpr std::string_view kText =
      "input x: float32[9, 4] boxes = MUL(x, 500) scores = LOGISTIC(x) y = CONCATENATION(boxes, scores, "
      "axis=1) output y";
  EXPECT_THAT(diagnoses(kText, settings), ElementsAre(Says("its part \"scores\"", "--split-outputs")));
  settings.split_outputs = true;
  EXPECT_TRUE(diagnoses(kText, settings).empty());
}

TEST(Diagnosis, NamesAMaskAndItsSource) {
  const Tensor mask = tensor("float32[1, 4] = [0, 0, 0, -10000]");
  for (const bool is_input : {false, true}) {
    const auto network = [&](const char* sum) {
      return parse_text(
          formatted("input x: float32[1, 4] {} {} y = SOFTMAX(t) output y",
                    is_input ? "input mask: float32[1, 4]" : "const mask = [[0.0, 0, 0, -10000]]", sum));
    };
    const Module first = network("s = ADD(x, mask) t = RESHAPE(s, [1, 4])");
    const Module second = network(
        "f = ADD(x, mask) s: uint8[1, 4]{scale=39.2, zero_point=255} = QUANTIZE(f) t = DEQUANTIZE(s)");
    std::vector<Sample> samples = samples_for(first, 30);
    for (Sample& sample : samples) {
      if (is_input) sample[1] = mask;
    }
    EXPECT_THAT(diagnoses(first, second, samples),
                Contains(Says(is_input ? "the input \"mask\"" : "the constant \"mask\"", "clamps masks")));
    EXPECT_TRUE(diagnoses(first, run_job(first, kPlain, samples).module, samples).empty());
  }
}

TEST(Diagnosis, NamesOutlierChannelsAndElements) {
  EXPECT_THAT(diagnoses("input x: float32[16, 4] y = MUL(x, [1.0, 1, 300, 1]) output y"),
              ElementsAre(Says("channel 2 of \"y\"", "--equalize")));
  const Module module = parse_text("input x: float32[125, 4] y = MUL(x, 2) output y");
  std::vector<Sample> samples = samples_for(module, 30);
  std::vector<float> spiked = samples[0][0].reals();
  std::fill_n(spiked.begin(), 4, 200);
  samples[0][0] = Tensor::of({125, 4}, spiked);
  EXPECT_THAT(diagnoses(module, run_job(module, kPlain, samples).module, samples),
              ElementsAre(Says("the others set the scale", "element-percentile")));
}

TEST(Diagnosis, NamesDeadChannels) {
  EXPECT_THAT(diagnoses("input x: float32[16, 2] y = FULLY_CONNECTED(x, [[1.0, 1], [1, -1], [1, 1]], [0.0, "
                        "0, -5], fused_activation_function=RELU) output y"),
              ElementsAre(Says("1 of the 3 channels of \"y\"", "add it to the samples")));
}

TEST(Diagnosis, NamesUnevenWeights) {
  QuantizeSettings settings = kPlain;
  settings.granularity = Granularity::kLayer;
  EXPECT_THAT(
      diagnoses("input x: float32[16, 2] y = FULLY_CONNECTED(x, [[1.0, 1], [1, -1], [90, 1]]) output y",
                settings),
      Contains(Says("Uneven weights", "--granularity channel")));
}

TEST(Diagnosis, NamesASaturatedBias) {
  const Module first = parse_text("input x: float32[1, 1] y = FULLY_CONNECTED(x, [[1e-7]], [1.0]) output y");
  const Module second = parse_text(R"(
    input x: int8[1, 1]{scale=0.01, zero_point=0}
    const w: int8[1, 1]{scale=1e-9, zero_point=0} = [100]
    const b: int32[1]{scale=1e-11, zero_point=0} = [2147483647]
    y: int8[1, 1]{scale=0.01, zero_point=0} = FULLY_CONNECTED(x, w, b)
    output y)");
  const auto samples = samples_for(first, 30);
  EXPECT_THAT(diagnoses(first, second, samples), ElementsAre(Says("Saturated bias", "coarser scale")));
  EXPECT_TRUE(diagnoses(first, run_job(first, kPlain, samples).module, samples).empty());
}

TEST(Diagnosis, NamesTooFewSamples) {
  const Module module = parse_text("input x: float32[1, 2] y = MUL(x, 2) output y");
  const std::vector<Sample> few{{tensor("float32[1, 2] = [-0.2, 0.3]")}};
  const Module quantized = run_job(module, kPlain, few).module;
  EXPECT_THAT(diagnose_calibration(module, calibrate(module, few), quantized),
              ElementsAre(Says("Too few samples", "100 or more")));
  EXPECT_THAT(diagnoses(module, quantized, samples_for(module, 30)),
              Contains(Says("too few samples", "100 or more")));
}

TEST(Diagnosis, FallsBackOnTheWorstLayer) {
  EXPECT_THAT(diagnoses("input x: float32[16, 4] y = FULLY_CONNECTED(x, [[7.0, 0.49, 0.49, 1.49]]) output y",
                        {.weights = Element::INT4, .weights_only = true, .rounding = Rounding::kNearest}),
              Contains(Says("\"y\" (FULLY_CONNECTED)", "GPTQ")));
}

}  // namespace
}  // namespace circlet
