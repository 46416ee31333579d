#include "accuracy/samples.h"
#include "formats/model_file.h"
#include "quantize/compare/comparator.h"
#include "quantize/gptq/rounding.h"

namespace circlet {
namespace {

using enum schema::TensorType;

// Of the saved file, on other samples than those that calibrated it.
double sqnr_of(const Module& module, const Quantized& result) {
  return compare(module, read_model(write_model(result.module, Format::kCircle)),
                 smooth_samples(module, 20, 1000))
      .sqnr;
}

constexpr std::string_view kNetwork = R"(
  input x: float32[1, 8, 8, 8]
  const w1: float32[8, 3, 3, 4] = random(1, -0.3, 0.3)
  const w2: float32[1, 3, 3, 16] = random(2, -0.3, 0.3)
  const w3: float32[8, 1, 1, 16] = random(3, -0.3, 0.3)
  const w4: float32[8, 1, 1, 16] = random(4, -0.3, 0.3)
  const w5: float32[2, 3, 3, 8] = random(5, -0.3, 0.3)
  const w6: float32[6, 32] = random(6, -0.3, 0.3)
  const b8: float32[8] = random(7)
  const b16: float32[16] = random(8)
  a = CONV_2D(x, w1, b8, padding=SAME, fused_activation_function=RELU)
  b = DEPTHWISE_CONV_2D(a, w2, b16, padding=SAME, depth_multiplier=2)
  c = CONV_2D(b, w3, b8)
  d = CONV_2D(b, w4, b8)
  e = ADD(c, a)
  f = ADD(e, d)
  g = TRANSPOSE_CONV([1, 16, 16, 2], w5, f, padding=SAME, stride_h=2, stride_w=2)
  y = FULLY_CONNECTED(g, w6)
  output y)";

TEST(Gptq, BeatsPlainRoundingForEachKindOfWeights) {
  const Module module = parse_text(kNetwork);
  const auto samples = smooth_samples(module, 40, 1);
  const Statistics statistics = with_hessians(module, samples);
  const QuantizeSettings cases[] = {
      {.weights = INT4, .weights_only = true},
      {.weights = UINT4, .weights_only = true},
      {.weights = INT8, .weights_only = true},
      {.weights = UINT8, .weights_only = true},
      {.activations = UINT8, .weights = UINT4},
      {.weights = INT4, .weights_only = true, .granularity = Granularity::kLayer},
      {.activations = INT16, .weights = INT4},
      {.activations = INT8, .weights = INT4},
  };
  for (QuantizeSettings settings : cases) {
    SCOPED_TRACE(name_of(settings.weight_type()) + " with " + name_of(settings.activation_type()));
    settings.rounding = Rounding::kNearest;
    const double nearest = sqnr_of(module, run_job(module, statistics, settings, {}));
    settings.rounding = Rounding::kGptq;
    const Quantized recorded = run_job(module, statistics, settings, {});
    const Quantized replayed = run_job(module, statistics, settings, samples);
    EXPECT_GT(sqnr_of(module, recorded), nearest + 3);
    EXPECT_GT(sqnr_of(module, replayed), sqnr_of(module, recorded));
    ASSERT_EQ(replayed.gains.size(), 6);
    for (const RoundingGain& gain : replayed.gains) EXPECT_GT(gain.decibels, 0) << gain.tensor;
  }
}

constexpr std::string_view kDense = R"(
  input x: float32[30, 96]
  const w: float32[5, 96] = random(1)
  const b: float32[5] = random(2)
  y = FULLY_CONNECTED(x, w, b)
  output y)";

TEST(Gptq, ReportsTheGainThatTheWrittenWeightsHave) {
  const Module module = parse_text(kDense);
  const auto samples = smooth_samples(module, 20, 1);
  for (const int block_size : {0, 32}) {
    const QuantizeSettings settings{.weights = INT4, .weights_only = true, .block_size = block_size};
    const Quantized result = run_job(module, {}, settings, samples);
    const double plain = compare(module, quantize(module, {}, settings).module, samples).sqnr;
    EXPECT_NEAR(compare(module, result.module, samples).sqnr - plain, result.gains.at(0).decibels, 0.02);
    EXPECT_GT(result.gains[0].decibels, 6);
    const Tensor weights = result.module.main().find("w")->constant();
    EXPECT_EQ(weights.type.quantization.blocks != nullptr, block_size > 0);
    EXPECT_THAT(weights.integers(), testing::Contains(-8));
  }
}

TEST(Gptq, WritesBlocksAsGgmlForOnert) {
  const Module module = parse_text(kDense);
  const auto samples = smooth_samples(module, 9);
  for (const auto& [element, ggml] : {std::pair{INT4, GGML_Q4_0}, {INT8, GGML_Q8_0}}) {
    QuantizeSettings settings{
        .weights = element, .weights_only = true, .block_size = 32, .rounding = Rounding::kGptq};
    const Module blockwise = run_job(module, {}, settings, samples).module;
    settings.target = Target::kOne;
    const Module stored =
        read_model(write_model(run_job(module, {}, settings, samples).module, Format::kCircle));
    EXPECT_EQ(stored.main().find("w")->type.element, ggml);
    EXPECT_EQ(stored.main().find("w")->constant().reals(), blockwise.main().find("w")->constant().reals());
    EXPECT_TRUE(is_near(run(stored, samples[0]), run(blockwise, samples[0])));
  }
}

TEST(Gptq, LeavesTheLowestInt8CodeUnused) {
  const Module module = parse_text(kDense);
  const Quantized result =
      run_job(module, {}, {.weights_only = true, .rounding = Rounding::kGptq}, smooth_samples(module, 9, 1));
  EXPECT_GE(std::ranges::min(result.module.main().find("w")->constant().integers()), -127);
}

TEST(Gptq, KeepsWeightsThatNoSampleUses) {
  const Module module = parse_text(
      "input x: float32[1, 3] const w = [[0.7, -0.3, 0.5]] y = FULLY_CONNECTED(x, w, [0.0]) output y");
  for (const char* sample : {"float32[1, 3] = [1, 0, 0]", "float32[1, 3] = 0", "float32[1, 3] = nan"}) {
    const Quantized result = run_job(module, {}, {.weights = INT4, .weights_only = true}, {{tensor(sample)}});
    EXPECT_TRUE(is_near(Tensor::list(result.module.main().find("w")->constant().reals()),
                        tensor("float32[3] = [0.7, -0.3, 0.5]")))
        << sample;
  }
}

TEST(Gptq, ReachesLayersInsideSubgraphs) {
  const Module module = parse_text(R"(
    input x: float32[30, 96]
    const yes: bool[1] = true
    y: float32[30, 5] = IF(yes, x, then_subgraph_index=1, else_subgraph_index=2)
    output y
    graph "taken")" + std::string(kDense) +
                                   "\ngraph \"never\"" + std::string(kDense));
  const Quantized result =
      run_job(module, {}, {.weights = INT4, .weights_only = true}, smooth_samples(module, 9, 1));
  ASSERT_EQ(result.gains.size(), 1);
  EXPECT_EQ(result.gains[0].tensor, "subgraph 1/y");
  EXPECT_THAT(result.notes, testing::Contains(testing::Field(
                                &Note::text, testing::HasSubstr("\"subgraph 2/y\" to plain rounding"))));
}

TEST(Gptq, SaysWhatItNeeds) {
  const Module module = parse_text(kDense);
  const QuantizeSettings settings{.weights_only = true, .rounding = Rounding::kGptq};
  EXPECT_THAT([&] { run_job(module, {}, settings, {}); }, FailsWith("calibrate --hessian"));
}

// GPTQ as published, in doubles, by eliminating one column of H⁻¹ at a time.
std::vector<double> textbook(std::vector<double> w, std::vector<std::vector<double>> h,
                             const std::vector<int>& order, double scale) {
  const size_t size = w.size();
  const auto eliminate = [&](size_t j) {
    const std::vector<double> pivot = h[j];
    for (size_t r = 0; r < size; ++r) {
      for (size_t c = 0; c < size; ++c) h[r][c] -= pivot[r] * pivot[c] / pivot[j];
    }
    return pivot;
  };
  // Sweeping every pivot turns H into −H⁻¹.
  for (size_t j = 0; j < size; ++j) {
    const std::vector<double> pivot = eliminate(j);
    for (size_t k = 0; k < size; ++k) h[j][k] = h[k][j] = k == j ? -1 / pivot[j] : pivot[k] / pivot[j];
  }
  for (const int j : order | std::views::reverse) {
    const double error = w[j] - scale * std::clamp(std::round(w[j] / scale), -8.0, 7.0);
    const std::vector<double> pivot = eliminate(j);
    for (size_t k = 0; k < size; ++k) w[k] -= error * pivot[k] / pivot[j];
  }
  return w;
}

TEST(Gptq, AgreesWithTheTextbookOnAFixedGrid) {
  constexpr int kDepth = 150;
  const Module module = parse_text(
      "input x: float32[400, 150] const w: float32[1, 150] = random(1) y = FULLY_CONNECTED(x, w) output y");
  const Statistics statistics = with_hessians(module, smooth_samples(module, 2, 1));
  const Moments moments = recorded_moments(statistics, "y", WeightMatrix(module.main().nodes().back())).at(0);
  Objective objective(moments, false);
  while (objective.step()) continue;

  const std::vector<float> weights = module.main().find("w")->constant().reals();
  std::vector<std::vector<double>> h;
  for (int i = 0; i < kDepth; ++i) {
    h.emplace_back(&moments.gram[i * kDepth], &moments.gram[i * kDepth] + kDepth)[i] += objective.damping();
  }
  const std::vector<double> expected =
      textbook({weights.begin(), weights.end()}, h, objective.order(), 0.15F);
  WeightRow row{0, weights, {{0.15F}}, {{{0.15F}}}};
  round_rows(objective, WeightFormat({INT4}, kDepth), {&row, 1});
  EXPECT_THAT(row.weights, testing::Pointwise(testing::FloatNear(1e-5), expected));
}

TEST(Gptq, RaisesTheDampingUntilItCanFactor) {
  Objective objective({.count = 1000, .gram = {1, 0, 1.5, 1}, .patch = {0, 0}}, false);
  while (objective.step()) continue;
  ASSERT_TRUE(objective.is_usable());
  EXPECT_GT(objective.damping(), 0.5);
}

}  // namespace
}  // namespace circlet
