#include "accuracy/samples.h"
#include "ir/summary.h"
#include "quantize/compare/comparator.h"

namespace circlet {
namespace {

using enum schema::TensorType;
using testing::ElementsAre;

// Only `shifted` loses much: its range is 200 times its signal.
constexpr std::string_view kChain = R"(
  input x: float32[8, 16]
  a = MUL(x, 2)
  shifted = ADD(a, [400.0])
  moved = RESHAPE(shifted, [16, 8])
  b = SUB(moved, [400.0])
  c = MUL(b, 3)
  y = NEG(c)
  output y)";

TEST(Search, RaisesOnlyWhatMattersAndSavesItAsAQconf) {
  const Module module = parse_text(kChain);
  const auto samples = samples_for(module, 20);
  const Quantized result = run_job(module, {.target_sqnr = 30}, samples);
  EXPECT_LT(compare(module, run_job(module, {}, samples).module, samples).sqnr, 15);
  EXPECT_GT(compare(module, result.module, samples_for(module, 20, 100)).sqnr, 30);
  ASSERT_EQ(result.layers->size(), 1);
  EXPECT_EQ(result.layers->front().activations, INT16);
  EXPECT_THAT(result.layers->front().names, ElementsAre("b", "moved", "shifted"));
  EXPECT_EQ(print_text(run_job(module, {.layers = *result.layers}, samples).module),
            print_text(result.module));
}

TEST(Search, GoesOnToFloatOrSaysWhyNot) {
  const Module module = parse_text(kChain);
  const auto samples = samples_for(module, 20);
  EXPECT_TRUE(run_job(module, {.target_sqnr = 0}, samples).layers->empty());
  const Quantized exact = run_job(module, {.target_sqnr = 70}, samples);
  EXPECT_GT(compare(module, exact.module, samples).sqnr, 70);
  EXPECT_EQ(exact.layers->back().activations, FLOAT32);
  EXPECT_THAT([&] { run_job(module, {.output_types = {UINT8}, .target_sqnr = 70}, samples); },
              FailsWith("reaches only"));
  EXPECT_THAT([&] { run_job(module, calibrate(module, samples), {.target_sqnr = 30}, {}); },
              FailsWith("give --data"));
}

// Three layers of 1,024 weights, of which one counts 30 times as much at the output.
Module three_layers() {
  return parse_text(R"(
    input x: float32[8, 32]
    const u: float32[32, 32] = random(1)
    const v: float32[32, 32] = random(2)
    const w: float32[32, 32] = random(3)
    a = FULLY_CONNECTED(x, u)
    touchy = FULLY_CONNECTED(x, v)
    c = FULLY_CONNECTED(x, w)
    loud = MUL(touchy, 30)
    sum = ADD(a, loud)
    y = ADD(sum, c)
    output y)");
}

TEST(Search, SpendsTheSizeBudgetWhereTheOutputGainsMost) {
  const Module module = three_layers();
  const auto samples = smooth_samples(module, 20);
  const Quantized result = run_job(module, {.weights_only = true, .size_budget = 2500}, samples);
  EXPECT_LE(summarize(result.module).weight_bytes, 2500);
  EXPECT_EQ(result.module.main().find("u")->type.element, INT4);
  EXPECT_EQ(result.module.main().find("v")->type.element, INT8);
  EXPECT_EQ(result.gains.size(), 3);
  EXPECT_THAT([&] { run_job(module, {.weights_only = true, .size_budget = 1000}, samples); },
              FailsWith("over the --size-budget of 1000"));
}

TEST(Search, MixesFourAndEightBitsForATarget) {
  const Module module = three_layers();
  const Quantized result =
      run_job(module, {.activations = INT16, .weights = INT4, .target_sqnr = 40}, smooth_samples(module, 20));
  ASSERT_EQ(result.layers->size(), 1);
  EXPECT_EQ(result.layers->front().weights, INT8);
  EXPECT_THAT(result.layers->front().names, ElementsAre("touchy"));
}

// The weights are the same. Only the Hessians tell that the large ones of `quiet` meet a silent input.
TEST(Search, RanksByRecordedHessiansWithoutSamples) {
  const Module module = parse_text(R"(
    input x: float32[64, 4]
    const v = [[20.0, 0.3, 0.6, -1.1], [-20, 0.9, 0.4, 1.2]]
    const w = [[20.0, 0.3, 0.6, -1.1], [-20, 0.9, 0.4, 1.2]]
    loud = FULLY_CONNECTED(x, v)
    gated = MUL(x, [0.0, 1, 1, 1])
    quiet = FULLY_CONNECTED(gated, w)
    output loud, quiet)");
  const Statistics statistics = with_hessians(module, samples_for(module, 4));
  const int64_t least =
      summarize(run_job(module, statistics, {.weights = INT4, .weights_only = true}, {}).module).weight_bytes;
  const Quantized result = run_job(module, statistics, {.weights_only = true, .size_budget = least + 4}, {});
  EXPECT_THAT(result.layers->at(0).names, ElementsAre("quiet"));
}

}  // namespace
}  // namespace circlet
