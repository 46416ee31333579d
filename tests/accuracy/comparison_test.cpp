#include "accuracy/samples.h"
#include "quantize/channel_gains.h"
#include "quantize/compare/comparator.h"
#include "quantize/compare/report.h"

namespace circlet {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
constexpr auto kLayers = Comparator::Detail::kLayers;

Metrics metrics_of(const std::vector<float>& a, const std::vector<float>& b) {
  ErrorSums sums;
  sums.add(a, b);
  sums.add_ranks(a, b);
  return sums.metrics();
}

TEST(Metrics, FollowTheirFormulas) {
  const Metrics metrics = metrics_of({4, 0, -2, 1, 2, 0}, {3, 0, -2, 4, 2, 1});
  EXPECT_DOUBLE_EQ(metrics.sqnr, 10 * std::log10(25.0 / 11));
  EXPECT_DOUBLE_EQ(metrics.cosine, 24 / std::sqrt(25.0 * 34));
  EXPECT_DOUBLE_EQ(metrics.mae, 5.0 / 6);
  EXPECT_DOUBLE_EQ(metrics.mse, 11.0 / 6);
  EXPECT_DOUBLE_EQ(metrics.mape, 100 * (0.25 + 3) / 4);
  EXPECT_DOUBLE_EQ(metrics.mpeir, 0.5);
  EXPECT_EQ(metrics.top1_match, 0);
  EXPECT_EQ(metrics.top5_match, 1);
}

TEST(Metrics, StayFinite) {
  EXPECT_EQ(metrics_of({0, 0}, {0, 0}).sqnr, kMostDecibels);
  EXPECT_EQ(metrics_of({0, 0}, {0, 0}).cosine, 1);
  EXPECT_EQ(metrics_of({0, 0}, {0, 1}).sqnr, -kMostDecibels);
  EXPECT_EQ(metrics_of({NAN, INFINITY, 1}, {NAN, INFINITY, 1}).sqnr, kMostDecibels);
  EXPECT_EQ(metrics_of({1, 2}, {1, NAN}).sqnr, -kMostDecibels);
  EXPECT_EQ(metrics_of({1, 2}, {1, 2}).top5_match, std::nullopt);
  EXPECT_THAT(greatest_indices(std::vector<float>{NAN, 1, 3, 3}, 3), ElementsAre(2, 3, 1));
}

TEST(Comparator, TellsOwnErrorFromInherited) {
  const Module first =
      parse_text("input x: float32[1, 8] a = MUL(x, 2) b = MUL(a, 3) c = MUL(b, 1) output c");
  const Module second =
      parse_text("input x: float32[1, 8] a = MUL(x, 2.2) b = MUL(a, 3) c = MUL(b, 1.01) output c");
  const Comparison comparison = compare(first, second, samples_for(first, 3), kLayers);
  ASSERT_EQ(comparison.layers.size(), 3);
  EXPECT_NEAR(comparison.layers[0].own->sqnr, 20, 1e-3);
  EXPECT_NEAR(comparison.layers[1].accumulated.sqnr, 20, 1e-3);
  EXPECT_EQ(comparison.layers[1].own->sqnr, kMostDecibels);
  EXPECT_NEAR(comparison.layers[2].own->sqnr, 40, 1e-3);
  EXPECT_NEAR(comparison.sqnr, -20 * std::log10(0.111), 1e-3);
}

constexpr std::string_view kDetector = R"(
  input x: float32[1, 4, 2]
  boxes = MUL(x, 500)
  scores = MUL(x, GAIN)
  both = CONCATENATION(boxes, scores, axis=2)
  y = TRANSPOSE(both, [0, 2, 1])
  output )";

Module detector(const std::string& gain, const std::string& outputs = "y") {
  std::string text(kDetector);
  return parse_text(text.replace(text.find("GAIN"), 4, gain) + outputs);
}

TEST(Comparator, CountsTheWorstPart) {
  const Module first = detector("1");
  const Comparison comparison = compare(first, detector("0"), samples_for(first, 2));
  EXPECT_NEAR(comparison.outputs[0].metrics.sqnr, 54, 0.1);
  EXPECT_THAT(comparison.outputs[0].parts,
              ElementsAre(Field(&PartError::name, "boxes"), Field(&PartError::name, "scores")));
  EXPECT_EQ(comparison.sqnr, 0);
  EXPECT_TRUE(compare(detector("400"), detector("0"), samples_for(first, 2)).outputs[0].parts.empty());
}

TEST(Comparator, MatchesSplitOutputsByName) {
  const Module first = detector("1");
  const Comparison comparison = compare(first, detector("1.1", "scores, boxes"), samples_for(first, 2));
  EXPECT_EQ(comparison.outputs[0].name, "scores");
  EXPECT_NEAR(comparison.sqnr, 20, 1e-3);
}

TEST(Comparator, ReadsCodesAsRealsAndCountsLabels) {
  const Module first = parse_text("input x: float32[1, 2] y = RELU(x) output y");
  const Module second = parse_text("input x: uint8[1, 2]{scale=1, zero_point=3} y = RELU(x) output y");
  Comparator comparator(first, second, kLayers);
  comparator.add({{tensor("float32[1, 2] = [1, 1.25]")}}, {{1}});
  comparator.add({{tensor("float32[1, 2] = [3, 1]")}}, {{0}});
  const Comparison comparison = comparator.result();
  EXPECT_EQ(comparison.outputs[0].metrics.mae, 0.0625);
  EXPECT_EQ(comparison.accuracy->first, 1);
  EXPECT_EQ(comparison.accuracy->second, 0.5);
  EXPECT_EQ(comparison.layers[0].own->mae, 0.0625);
  EXPECT_EQ(comparison.layers[1].own->mae, 0);
}

TEST(Comparator, SeesThroughEqualisedChannels) {
  const Module first = parse_text(R"(
    input x: float32[8, 2]
    a = FULLY_CONNECTED(x, [[0.01, 0.02], [3, -4]], fused_activation_function=RELU)
    y = FULLY_CONNECTED(a, [[100.0, 1]])
    output y)");
  const auto samples = samples_for(first, 8);
  const Module second = run_job(first, {.activations = Element::INT8, .equalize = true}, samples).module;
  ASSERT_GT(ChannelGains(second).of("a").at(0), 10);
  for (const LayerError& layer : compare(first, second, samples, kLayers).layers) {
    EXPECT_GT(layer.accumulated.sqnr, 30) << layer.name;
    EXPECT_GT(layer.own->sqnr, 30) << layer.name;
  }
}

TEST(Comparator, ForgivesClippingThatNoReaderCanSee) {
  const auto own_sqnr = [](const char* reader) {
    const auto network = [&](const char* floor) {
      return parse_text(formatted(
          "input x: float32[1, 64] a = MUL(x, 100) b = MAXIMUM(a, {}) y = {}(b) output y", floor, reader));
    };
    const Module first = network("-500");
    return compare(first, network("-20"), samples_for(first, 2), kLayers).layers.at(1).own->sqnr;
  };
  for (const char* reader : {"RELU", "LOGISTIC", "SOFTMAX"})
    EXPECT_EQ(own_sqnr(reader), kMostDecibels) << reader;
  EXPECT_LT(own_sqnr("NEG"), 10);
}

TEST(Comparator, MergesWorkers) {
  const Module first = detector("1"), second = detector("0.9");
  const auto samples = samples_for(first, 70);
  Comparator home(first, second, kLayers), worker(first, second, kLayers);
  for (size_t i = 0; i < samples.size(); ++i) {
    worker.add(samples[i]);
    if (i % 10 == 9) home.merge(Tally::from_arrays(worker.take().to_arrays()));
  }
  const Comparison merged = home.result(), whole = compare(first, second, samples, kLayers);
  EXPECT_EQ(merged.sample_sqnr, whole.sample_sqnr);
  EXPECT_EQ(merged.outputs[0].points, whole.outputs[0].points);
  EXPECT_THAT(merged.layers[1].own->mse, DoubleNear(whole.layers[1].own->mse, 1e-12));
}

TEST(Comparator, RefusesModelsThatDoNotCorrespond) {
  const Module first = parse_text("input x: float32[2, 3] y = RELU(x) output y");
  const auto against = [&](const char* text) {
    return [&first, text] { compare(first, parse_text(text), {}); };
  };
  EXPECT_THAT(against("input x: float32[3, 2] y = RELU(x) output y"),
              FailsWith("float32[2, 3] in the first model, but float32[3, 2]"));
  EXPECT_THAT(against("input x: float32[2, 3] y = TRANSPOSE(x, [1, 0]) output y"),
              FailsWith("output \"y\" is"));
  EXPECT_THAT(against("input x: float32[2, 3] a = RELU(x) b = NEG(x) output a, b"),
              FailsWith("has 1 outputs"));
}

TEST(Report, KeepsNamesAsText) {
  const auto network = [](const char* factor) {
    return parse_text(formatted(R"(input x: float32[1, 4] {0} = MUL(x, {1}) output {0})",
                                R"("</title><img src=x onerror='a()'>\"&\x1b")", factor));
  };
  const Module first = network("1");
  const std::string html = html_report(compare(first, network("2"), samples_for(first, 3), kLayers));
  EXPECT_THAT(html,
              testing::HasSubstr(
                  R"(<th>&#60;/title&#62;&#60;img src=x onerror=&#39;a()&#39;&#62;\&#34;&#38;\x1b</th>)"));
  EXPECT_THAT(html, testing::HasSubstr("Worst output: <strong>0.0 dB"));
  for (const char* part : {"<img", "<script", "http:", "https:", "nan", "\x1b"})
    EXPECT_FALSE(html.contains(part)) << part;
}

}  // namespace
}  // namespace circlet
