#include "quantize/calibrator.h"
#include "quantize/channel_gains.h"
#include "quantize/conversions.h"
#include "quantize/equalization.h"
#include "quantize/quantizing.h"

namespace circlet {
namespace {

using enum schema::TensorType;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr RangeSettings kMinMax{RangeMethod::kMinMax};

constexpr const char* kNetwork = R"(input x: float32[?, 8]
  const w: float32[8, 8] = random(1)
  const b: float32[8] = random(2)
  first = FULLY_CONNECTED(x, w, b, fused_activation_function=RELU)
  second = FULLY_CONNECTED(first, w, b)
  y = TANH(second)
  output y
  metadata "note" = "kept"
  signature "serve" {graph=0, inputs={features=0}, outputs={result=0}})";

Quantized quantize_text(const std::string& text, const QuantizeSettings& settings) {
  const Module model = parse_text(text);
  return quantize_on(model, random_samples(model), settings);
}

TEST(Quantizer, KeepsTheInterfaceAndSharesWeights) {
  const Module model = parse_text(kNetwork);
  const Module quantized = quantize_on(model, random_samples(model), {.target = Target::kLiteRt}).module;
  EXPECT_EQ(type_of(quantized, "x"), type_of(model, "x"));
  EXPECT_EQ(type_of(quantized, "y"), type_of(model, "y"));
  EXPECT_EQ(quantized.signatures, model.signatures);
  EXPECT_EQ(quantized.metadata, model.metadata);
  EXPECT_EQ(quantized.main().find("w")->uses().size(), 2);
  EXPECT_EQ(type_of(quantized, "w").element, INT8);
  EXPECT_EQ(run(quantized, {tensor("float32[3, 8] = random(1)")})[0].shape(), (Shape{3, 8}));
}

TEST(Quantizer, GivesInputsAndOutputsTheirOwnTypes) {
  const Module quantized =
      quantize_text(kNetwork, {.activations = INT8, .input_types = {UINT8}, .output_types = {INT16}}).module;
  EXPECT_EQ(type_of(quantized, "x").element, UINT8);
  EXPECT_EQ(type_of(quantized, "y").element, INT16);
  EXPECT_EQ(scale_of(quantized, "y"), 1.0 / 32768);
  EXPECT_EQ(count_of(quantized, Code::DEQUANTIZE), 0);
}

TEST(Quantizer, HasInt16ActivationsWithInt8Weights) {
  const Module quantized =
      quantize_text(kNetwork, {.target = Target::kTfliteMicro, .activations = INT16}).module;
  std::vector<Element> types;
  for (const Value* operand : node_of(quantized, Code::FULLY_CONNECTED).operands())
    types.push_back(operand->type.element);
  EXPECT_THAT(types, ElementsAre(INT16, INT8, INT64));
}

TEST(Quantizer, FollowsAQconfAndItsAlternates) {
  const LayerSettings renamed{.names = {"dense_1"}, .alternates = {{"a", {"second"}}, {"b", {"other"}}}};
  const Module quantized = quantize_text(kNetwork, {.layers = {renamed, {{"y"}, FLOAT32}}}).module;
  EXPECT_EQ(type_of(quantized, "first").element, UINT8);
  EXPECT_EQ(type_of(quantized, "second").element, INT16);
  EXPECT_EQ(quantized.main().outputs()[0]->producer()->code(), Code::TANH);
}

TEST(Quantizer, RefusesSettingsThatCannotWorkBeforeCalibrating) {
  const auto checking = [](const QuantizeSettings& settings, const char* text = kNetwork) {
    return [=] { QuantizationJob::check(parse_text(text), settings); };
  };
  EXPECT_THAT(checking({.layers = {{{"third"}}}}), FailsWith("\"third\", which no operator writes"));
  EXPECT_THAT(checking({.layers = {{{"y", "y"}}}}), FailsWith("twice"));
  EXPECT_THAT(checking({.target = Target::kOne, .activations = INT8}),
              FailsWith("ONE has no layers with int8"));
  EXPECT_THAT(checking({.target = Target::kTfliteMicro, .weights_only = true}),
              FailsWith("TFLite Micro has no layers"));
  EXPECT_THAT(
      checking({.target = Target::kLiteRt}, "input x: float32[1, 2]\ny = RMS_NORM(x, [1.0, 1])\noutput y"),
      FailsWith("LiteRT has no kernel for operator 0 (RMS_NORM"));
  EXPECT_THAT(checking({.input_types = {UINT8, UINT8}}), FailsWith("2 input types are given for 1"));
  EXPECT_THAT(checking({.output_types = {INT32}}), FailsWith("output \"y\" can become"));
  EXPECT_THAT(checking({.ranges = {.max_percentile = 101}}), FailsWith("from 0 to 100"));
  EXPECT_THAT(
      checking({.target = Target::kTfliteMicro}, "input x: float32[2]\na = SIN(x)\ny = POW(a, x)\noutput y"),
      FailsWith("operator 0 (SIN \"a\"), operator 1 (POW \"y\")"));
}

TEST(Quantizer, GivesOnertOneScaleForAFullyConnected) {
  EXPECT_EQ(type_of(quantize_text(kNetwork, {.target = Target::kOne}).module, "w").quantization.scale.size(),
            1);
  EXPECT_THAT(notes_of(quantize_text(kNetwork, {}), Note::Kind::kChoice), HasSubstr("--runtime one"));
  const Module wide = parse_text(
      "input x: float32[1, 64]\nconst w: float32[2, 64] = random(1)\ny = FULLY_CONNECTED(x, w)\noutput y");
  EXPECT_EQ(
      type_of(quantize_on(wide, {}, {.target = Target::kOne, .weights_only = true}).module, "w").element,
      GGML_Q8_0);
}

TEST(Quantizer, LeavesInFloatWhatTheRuntimeLacks) {
  const Quantized result = quantize_text(
      "input x: float32[8]\na = ADD(x, x)\nb = NEG(a)\ny = MUL(b, x)\noutput y", {.target = Target::kLiteRt});
  EXPECT_EQ(type_of(result.module, "b").element, FLOAT32);
  EXPECT_EQ(node_of(result.module, Code::MUL).result().type.element, INT8);
  EXPECT_EQ(notes_of(result, Note::Kind::kStaysFloat),
            "NEG \"b\" stays float: LiteRT has no int8 kernel for it.\n");
}

TEST(Quantizer, LeavesALayerAloneWhoseInputIsAlreadyQuantized) {
  const Module model = parse_text(R"(input x: int8[1, 2]{scale=0.05, zero_point=0}
    y: float32[1, 1] = FULLY_CONNECTED(x, [[1.0, 2.0]])
    output y)");
  EXPECT_THAT(notes_of(quantize_on(model, random_samples(model)), Note::Kind::kStaysFloat),
              HasSubstr("its input is not float32"));
}

// One row is 300 times as large as the other.
TEST(Quantizer, KeepsANormalisationFloatWhereItsVarianceWouldVanish) {
  const Module model = parse_text(R"(input x: float32[2, 64]
    rows = MUL(x, [[1.0], [300.0]])
    mean = MEAN(rows, [1], keep_dims=true)
    centred = SUB(rows, mean)
    squares = MUL(centred, centred)
    variance = MEAN(squares, [1], keep_dims=true)
    padded = ADD(variance, 1e-5)
    inverse = RSQRT(padded)
    y = MUL(centred, inverse)
    output y)");
  const std::vector<Sample> samples = random_samples(model);
  const Quantized kept = quantize_on(model, samples, {.activations = INT16});
  EXPECT_THAT(notes_of(kept, Note::Kind::kStaysFloat),
              HasSubstr("Normalisation stays float around \"inverse\""));
  EXPECT_GT(sqnr_of(model, kept.module, samples), 35);
  EXPECT_LT(
      sqnr_of(model, quantize_on(model, samples, {.activations = INT16, .insists_on_integers = true}).module,
              samples),
      15);
}

TEST(Quantizer, QuantizesInsideTheBranchesThatRan) {
  const Module model = parse_text(R"(input x: float32[1, 8]
    const always: bool[1] = [true]
    y: float32[1, 8] = IF(always, x, then_subgraph_index=1, else_subgraph_index=2)
    output y
    graph "then"
    input x: float32[1, 8]
    const w: float32[8, 8] = random(1)
    y = FULLY_CONNECTED(x, w)
    output y
    graph "else"
    input x: float32[1, 8]
    y = TANH(x)
    output y)");
  const std::vector<Sample> samples = random_samples(model);
  const Quantized result = quantize_on(model, samples);
  EXPECT_EQ(result.module.graphs[1].find("w")->type.element, UINT8);
  EXPECT_THAT(notes_of(result, Note::Kind::kStaysFloat),
              HasSubstr("\"subgraph 2/y\" stays float: no calibration sample reached it"));
  EXPECT_GT(sqnr_of(model, result.module, samples), 38);
}

TEST(Quantizer, JoinsUpWithPartsThatAreAlreadyQuantized) {
  const Module model = parse_text(kNetwork);
  const std::vector<Sample> samples = random_samples(model);
  const Module partly =
      quantize_on(model, samples, {.layers = {{{"second"}, FLOAT32}, {{"y"}, UINT8}}}).module;
  const Module wholly = quantize_on(partly, samples).module;
  EXPECT_EQ(count_of(partly, Code::QUANTIZE), 2);
  EXPECT_EQ(count_of(wholly, Code::QUANTIZE), 1);
  EXPECT_EQ(count_of(wholly, Code::DEQUANTIZE), 1);
  EXPECT_GT(sqnr_of(model, wholly, samples), 30);
  EXPECT_THAT(notes_of(quantize_on(wholly, samples), Note::Kind::kChoice), HasSubstr("No operator changed"));
}

TEST(Quantizer, KeepsTheRowsOfATableThatNoSampleRead) {
  const Module model =
      parse_text("input i: int32[2]\nconst table = [[0.5], [-0.5], [40.0]]\ny = GATHER(table, i)\noutput y");
  const Module quantized = quantize_on(model, samples_of({"int32[2] = [0, 1]"})).module;
  EXPECT_TRUE(is_near(run(quantized, {tensor("int32[2] = [2, 2]")})[0], tensor("float32[2, 1] = 40"), 0.01));
}

TEST(Quantizer, GivesEachRowOfATableItsScaleWithWeightsOnly) {
  const Module model = parse_text(
      "input i: int32[1, 3]\nconst table: float32[64, 32] = random(1)\ny = GATHER(table, i)\noutput y");
  const Module quantized = quantize_on(model, {}, {.weights_only = true}).module;
  EXPECT_EQ(type_of(quantized, "table").element, INT8);
  EXPECT_GT(sqnr_of(model, quantized, samples_of({"int32[1, 3] = [63, 0, 7]"})), 45);
}

TEST(Quantizer, DequantizesWeightsForLiteRtSoThatActivationsStayFloat) {
  const Module quantized =
      quantize_on(parse_text(kNetwork), {}, {.target = Target::kLiteRt, .weights_only = true}).module;
  EXPECT_EQ(count_of(quantized, Code::DEQUANTIZE), 1);
  EXPECT_EQ(node_of(quantized, Code::FULLY_CONNECTED).operand(1)->producer()->operand(0)->type.element, INT8);
}

TEST(Quantizer, GivesBlocksOfWeightsTheirOwnScales) {
  const Module model =
      parse_text("input x: float32[1, 4]\ny = FULLY_CONNECTED(x, [[70, -10, 0.07, 0.02]])\noutput y");
  const Module quantized =
      quantize_on(model, {}, {.weights = INT4, .weights_only = true, .block_size = 2}).module;
  EXPECT_THAT(node_of(quantized, Code::FULLY_CONNECTED).operand(1)->constant().integers(),
              ElementsAre(7, -1, 7, 2));
}

TEST(Quantizer, SpendsNoCodesBelowARelu) {
  const Module model = parse_text("input x: float32[64]\na = SUB(x, 0.75)\ny = RELU(a)\noutput y");
  EXPECT_LT(scale_of(quantize_on(model, random_samples(model)).module, "a"), 0.26 / 255);
}

TEST(Quantizer, KeepsTheRarePeaksOfAnOutput) {
  const Module model =
      parse_text("input x: float32[1000]\nscores = MUL(x, 2.0)\ny = RESHAPE(scores, [10, 100])\noutput y");
  Statistics statistics = calibrate(model, samples_of({"float32[1000] = random(1, -50, -1)"}));
  for (auto& [name, seen] : statistics.tensors) {
    seen.histogram.add(std::array{-20.F}, 100'000'000);
    seen.histogram.add(std::array{0.01F}, 1);
    seen.histogram.add(std::array{seen.max[0] = 30}, 1);
  }
  const Module quantized =
      quantize(model, statistics, {.input_types = {UINT8}, .output_types = {UINT8}}).module;
  const auto top = [&](const char* name) {
    return scale_of(quantized, name) *
           static_cast<float>(255 - type_of(quantized, name).quantization.zero_point[0]);
  };
  EXPECT_LT(top("x"), 1);
  EXPECT_NEAR(top("y"), 30, 0.5);
}

TEST(Quantizer, GivesAGlobalAverageItsOwnScale) {
  const Module model = parse_text(
      "input x: float32[1, 16, 16, 8]\ny = AVERAGE_POOL_2D(x, filter_width=16, filter_height=16, "
      "padding=VALID)\noutput y");
  const std::vector<Sample> samples = random_samples(model);
  const Module pooled = quantize_on(model, samples, {.ranges = kMinMax}).module,
               averaged = quantize_on(model, samples).module;
  EXPECT_EQ(count_of(averaged, Code::MEAN), 1);
  EXPECT_GT(sqnr_of(model, averaged, samples), sqnr_of(model, pooled, samples) + 12);
}

// All the small weights round to 0, and the inputs have a mean of 10.
TEST(BiasCorrection, RestoresTheMeanThatRoundingShifts) {
  const auto bias_for = [](int side, int stride) {
    const Module model = parse_text(formatted(R"(input x: float32[1, {0}, {0}, 2]
      shifted = ADD(x, [0.0, 10])
      const w: float32[1, 3, 3, 2] = [0, 0.003, 0, 0.003, 0, 0.003, 0, 0.003, 1, 0.003, 0, 0.003, 0, 0.003, 0, 0.003, 0, 0.003]
      y = CONV_2D(shifted, w, stride_w={1}, stride_h={1})
      output y)",
                                              side, stride));
    const Module corrected = quantize_on(model, random_samples(model),
                                         {.activations = INT8, .ranges = kMinMax, .correct_biases = true})
                                 .module;
    return node_of(corrected, Code::CONV_2D).operand(2)->constant().reals()[0];
  };
  // Four of the nine taps meet the smaller picture. Along each side of the larger one, 2, 3 and 2 do.
  EXPECT_NEAR(bias_for(2, 1), 4 * 0.003 * 10, 0.005);
  EXPECT_NEAR(bias_for(5, 2), (7.0 / 3) * (7.0 / 3) * 0.003 * 10, 0.005);
}

// The second channel is a hundredth of the first, until the last layer makes up for that.
constexpr const char* kUneven = R"(input x: float32[1, 8, 8, 2]
  const spread: float32[2, 1, 1, 2] = [2, 0, 0, 0.02]
  const each: float32[1, 1, 1, 4] = [1, 1, 100, 50]
  const mix: float32[2, 1, 1, 2] = [1, 0.5, 1, -0.5]
  const last: float32[1, 256] = random(1)
  a = CONV_2D(x, spread, [0.5, 0.005], fused_activation_function=RELU6)
  b = MAX_POOL_2D(a, filter_width=2, filter_height=2)
  sum = ADD(a, b)
  c = DEPTHWISE_CONV_2D(sum, each, depth_multiplier=2)
  d = CONV_2D(c, mix)
  e = PAD(d, [[0, 0], [0, 0], [0, 0], [0, 2]])
  y = FULLY_CONNECTED(e, last)
  output y, d)";

TEST(Equalization, RaisesWeakChannelsAndKeepsTheOutputs) {
  const Module model = parse_text(kUneven);
  const std::vector<Sample> samples = random_samples(model);
  Module equalized = model;
  Statistics statistics = calibrate(model, samples);
  ASSERT_TRUE(equalize(equalized, statistics, {}));
  EXPECT_THAT(ChannelGains(equalized).of("sum"), ElementsAre(1, 16));
  EXPECT_TRUE(ChannelGains(equalized).of("d").empty());
  EXPECT_TRUE(is_near(run(equalized, samples[0]), run(model, samples[0])));
  EXPECT_EQ(statistics.tensors.at("a").channel_max,
            calibrate(equalized, samples).tensors.at("a").channel_max);
}

TEST(Trials, KeepWhatLowersTheError) {
  const Module model = parse_text(kUneven);
  const std::vector<Sample> samples = random_samples(model);
  const Quantized chosen = quantize_on(model, samples);
  EXPECT_THAT(notes_of(chosen, Note::Kind::kChoice), HasSubstr("with equalisation"));
  EXPECT_GT(sqnr_of(model, chosen.module, samples),
            sqnr_of(model, quantize_on(model, samples, {.equalize = false}).module, samples) + 12);
}

// One sample is huge, which the output does not care about.
TEST(Trials, LeaveTheFirstMethodForAClearlyBetterOne) {
  const Module model = parse_text("input x: float32[64]\ny = MUL(x, x)\nz = TANH(y)\noutput z");
  std::vector<Sample> samples = random_samples(model, 200);
  samples[1][0] = tensor("float32[64] = 50");
  const Quantized chosen = quantize_on(model, samples);
  EXPECT_THAT(notes_of(chosen, Note::Kind::kChoice), HasSubstr("percentile ranges"));
  const Module first = quantize_on(model, samples, {.ranges = {RangeMethod::kLeastSquares}}).module;
  EXPECT_GT(sqnr_of(model, chosen.module, samples), sqnr_of(model, first, samples) + 6);
}

TEST(Conversions, RequantizingKeepsTheReals) {
  const Module model = parse_text(kNetwork);
  const std::vector<Sample> samples = random_samples(model);
  const Module signed_model = quantize_on(model, samples, {.activations = INT8}).module;
  const Module unsigned_model = requantize(signed_model);
  EXPECT_EQ(type_of(unsigned_model, "first").element, UINT8);
  EXPECT_TRUE(is_near(run(unsigned_model, samples[0]), run(signed_model, samples[0]), 0));
  EXPECT_THAT([&] { requantize(model); }, FailsWith("no int8 tensor"));
}

TEST(Conversions, ForceAndCopyOneGrid) {
  const Module quantized = quantize_text(kNetwork, {}).module;
  const Module copied = copy_quantization(force_quantization(quantized, "first", 0.5, 3), "first", "second");
  EXPECT_EQ(scale_of(copied, "second"), 0.5);
  EXPECT_THAT(type_of(copied, "second").quantization.zero_point, ElementsAre(3));
  EXPECT_THAT([&] { force_quantization(quantized, "third", 1, 0); }, FailsWith("no tensor \"third\""));
  EXPECT_THAT([&] { force_quantization(quantized, "first", 0, 0); }, FailsWith("above 0"));
  EXPECT_THAT([&] { force_quantization(quantized, "first", 1, 256); }, FailsWith("from 0 to 255"));
  EXPECT_THAT([&] { force_quantization(quantized, "x", 1, 0); }, FailsWith("is float32"));
}

TEST(Conversions, AbsorbingPairsGivesTheIntegerModel) {
  const Module pairs = parse_text(R"(input x: float32[1, 4]
    xq: uint8[1, 4]{scale=[0.0078125], zero_point=[128]} = QUANTIZE(x)
    xd = DEQUANTIZE(xq)
    const wq: int8[2, 4]{scale=[0.01, 0.02], zero_point=[0, 0], axis=0} = [100, -50, 25, 3, -7, 90, 10, -60]
    w = DEQUANTIZE(wq)
    a = FULLY_CONNECTED(xd, w, [0.25, 0.5])
    b = RELU(a)
    bq: uint8[1, 2]{scale=[0.01], zero_point=[0]} = QUANTIZE(b)
    bd = DEQUANTIZE(bq)
    c = RESHAPE(bd, [2])
    y = SIN(c)
    output y)");
  const Module absorbed = absorb_quantize_pairs(pairs);
  std::vector<Code> codes;
  for (const Node& node : absorbed.main().nodes()) codes.push_back(node.code());
  EXPECT_THAT(codes, ElementsAre(Code::QUANTIZE, Code::FULLY_CONNECTED, Code::RELU, Code::RESHAPE,
                                 Code::DEQUANTIZE, Code::SIN));
  EXPECT_THAT(node_of(absorbed, Code::FULLY_CONNECTED).operand(1)->constant().integers(),
              ElementsAre(228, 78, 153, 131, 121, 218, 138, 68));
  EXPECT_GT(sqnr_of(pairs, absorbed, random_samples(pairs)), 45);
}

TEST(Conversions, AbsorbingTakesOnesCustomOperators) {
  const Module absorbed = absorb_quantize_pairs(parse_text(R"(input x: float32[2]
    const zero: uint8[] = 10
    xq: uint8[2] = "ONNXQuantizeLinear"(x, 0.5, zero)
    xd: float32[2] = "ONNXDequantizeLinear"(xq, 0.5, zero)
    sum = ADD(xd, xd)
    yq: uint8[2] = "ONNXQuantizeLinear"(sum, 2.0, zero)
    y: float32[2] = "ONNXDequantizeLinear"(yq, 2.0, zero)
    output y)"));
  EXPECT_EQ(node_of(absorbed, Code::ADD).result().type.element, UINT8);
  EXPECT_TRUE(
      is_near(run(absorbed, {tensor("float32[2] = [1.1, -20]")})[0], tensor("float32[2] = [2, -10]")));
}

TEST(Conversions, AbsorbingUndoesFakeQuantization) {
  const Module model = parse_text(kNetwork);
  const std::vector<Sample> samples = random_samples(model);
  const Module quantized = quantize_on(model, samples, {.activations = INT8}).module;
  const Module again = absorb_quantize_pairs(fake_quantize(quantized));
  EXPECT_EQ(again.operator_count(), quantized.operator_count());
  EXPECT_GT(sqnr_of(quantized, again, samples), 45);
}

}  // namespace
}  // namespace circlet
