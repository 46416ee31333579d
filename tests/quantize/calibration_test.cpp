#include <cmath>

#include "formats/model_file.h"
#include "quantize/calibrator.h"
#include "quantize/quantizing.h"
#include "quantize/ranges.h"

namespace circlet {
namespace {

using testing::ElementsAre;

constexpr const char* kModel = R"(input x: float32[1, 24, 24, 3]
  const w: float32[5, 3, 3, 3] = random(1)
  a = CONV_2D(x, w)
  y = RELU(a)
  output y)";

TEST(Calibration, RecordsSamplesAndChannels) {
  const Module model = parse_text("input x: float32[2, 2]\ny = MUL(x, 2.0)\noutput y");
  const TensorStatistics seen =
      calibrate(model, samples_of({"float32[2, 2] = [1, -2, 3, 4]", "float32[2, 2] = [0, 0, -1, 2]"}))
          .tensors.at("y");
  EXPECT_THAT(seen.min, ElementsAre(-4, -2));
  EXPECT_THAT(seen.max, ElementsAre(8, 4));
  EXPECT_THAT(seen.channel_min, ElementsAre(-2, -4));
  EXPECT_THAT(seen.channel_max, ElementsAre(6, 8));
  EXPECT_THAT(seen.channel_sum, ElementsAre(4 - 1, 2 + 2));
}

TEST(Calibration, ShardsMergeToTheSameBits) {
  const Module model = parse_text(kModel);
  const std::vector<Sample> samples = random_samples(model, 12);
  const NamedArrays whole = calibrate(model, samples).to_arrays();
  for (const size_t size : {1, 5, 12}) {
    Statistics merged;
    for (std::span rest(samples); !rest.empty(); rest = rest.subspan(std::min(size, rest.size())))
      merged.merge(
          Statistics::from_arrays(calibrate(model, rest.first(std::min(size, rest.size()))).to_arrays()));
    EXPECT_TRUE(merged.to_arrays() == whole) << size;
  }
}

TEST(Calibration, StatisticsBelongToOneModel) {
  const Module model = parse_text(kModel);
  Module other = model;
  other.main().find("w")->data = tensor("float32[5, 3, 3, 3] = random(2)").data;
  Statistics statistics = calibrate(model, random_samples(model, 1));
  statistics.require_model(read_model(write_model(model, Format::kCircle)));
  EXPECT_THAT([&] { QuantizationJob(other, statistics, {}, {}); }, FailsWith("another model"));
  EXPECT_THAT([&] { statistics.merge(calibrate(other, random_samples(model, 1))); },
              FailsWith("another model"));
}

TEST(Calibration, DamagedStatisticsAreRefused) {
  const Module model = parse_text(kModel);
  const NamedArrays arrays = calibrate(model, random_samples(model, 2)).to_arrays();
  const auto reading = [&](const std::string& name, const char* replacement) {
    NamedArrays changed = arrays;
    changed.erase(name);
    if (replacement) changed[name] = tensor(replacement);
    return [changed] { Statistics::from_arrays(changed); };
  };
  EXPECT_THAT(reading("max/y", nullptr), FailsWith("\"max/y\" is missing"));
  EXPECT_THAT(reading("min/y", "float32[1] = 0"), FailsWith("too short"));
  EXPECT_THAT(reading("version", "int64[] = 2"), FailsWith("version 2"));
  EXPECT_THAT(reading("histograms", "int64[3, 1026] = -1"), FailsWith("damaged"));
}

TEST(Ranges, PercentilesInterpolate) {
  const TensorStatistics seen{.min = {-4, -1, -2, -3, -5}, .max = {10, 30, 20, 50, 40}};
  const Range range = choose_range(seen, {RangeMethod::kPercentile, 10, 90}, Element::UINT8);
  EXPECT_FLOAT_EQ(range.min, -4.6);
  EXPECT_FLOAT_EQ(range.max, 46);
}

// For a Laplace distribution of scale b, 2b²·e^(−a/b) + (2a/255)²/12 is least at a = 9.89b.
TEST(Ranges, LeastSquaresFindsTheOptimumOfALaplaceDistribution) {
  TensorStatistics seen{.min = {-20}, .max = {20}};
  for (int i = 1; i <= 20'000; ++i) {
    const float x = static_cast<float>(i) / 1000;
    seen.histogram.add(std::array{-x, x}, std::llround(1e10 * std::exp(-x)));
  }
  const Range range = choose_range(seen, {RangeMethod::kLeastSquares}, Element::UINT8);
  EXPECT_NEAR(range.min, -9.89, 0.3);
  EXPECT_NEAR(range.max, 9.89, 0.3);
  EXPECT_NEAR(choose_range(seen, {RangeMethod::kElementPercentile, 0.5, 99.5}, Element::UINT8).max,
              std::log(100), 0.05);
}

TEST(Grids, FollowOnesFormulas) {
  const auto expect_grid = [](Range range, float scale, int zero_point, float wide_scale) {
    EXPECT_EQ(activation_grid(range, Element::UINT8), (Grid{scale, zero_point}));
    EXPECT_EQ(activation_grid(range, Element::INT8), (Grid{scale, zero_point - 128}));
    EXPECT_EQ(activation_grid(range, Element::INT16), Grid{wide_scale});
  };
  expect_grid({-1, 3}, 0.0156862754, 64, 9.15555283e-5);
  expect_grid({2, 6}, 0.0235294122, 0, 1.83111057e-4);
  expect_grid({-6, -2}, 0.0235294122, 255, 1.83111057e-4);
  expect_grid({-1, 1}, 0.00784313772, 128, 3.05185094e-5);

  const Tensor weights = tensor("float32[6] = [-1, -0.3, 0, 0.26, 0.9, 3]");
  const auto codes = [&](Element element) {
    return round_to(quantized_type({6}, element, weight_grid(Range::of(weights), element)), weights.reals())
        .integers();
  };
  EXPECT_THAT(codes(Element::UINT8), ElementsAre(0, 45, 64, 81, 121, 255));
  EXPECT_THAT(codes(Element::INT4), ElementsAre(-2, -1, 0, 1, 2, 7));
  EXPECT_THAT(codes(Element::INT8), ElementsAre(-42, -13, 0, 11, 38, 127));
  EXPECT_THAT(codes(Element::INT16), ElementsAre(-10922, -3277, 0, 2840, 9830, 32767));
}

}  // namespace
}  // namespace circlet
