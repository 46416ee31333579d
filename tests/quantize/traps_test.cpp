// The ways in which other quantizers go wrong, one test each.
#include "formats/model_file.h"
#include "quantize/calibrator.h"
#include "quantize/conversions.h"
#include "quantize/quantizing.h"
#include "quantize/ranges.h"

namespace circlet {
namespace {

using enum Note::Kind;
using enum schema::TensorType;
using testing::ElementsAre;
using testing::HasSubstr;

const QuantizeSettings kLikeOne = one_quantize_settings(UINT8);
const QuantizeSettings kByExtremes{.ranges = {.method = RangeMethod::kMinMax}};

// A model, quantized on random samples.
struct Case {
  explicit Case(const std::string& text, const QuantizeSettings& settings = {}, float peak = 1)
      : model(parse_text(text)),
        samples(random_samples(model, 16, peak)),
        result(quantize_on(model, samples, settings)) {}

  double sqnr() const { return sqnr_of(model, result.module, samples); }
  const Node& node(Code code) const { return node_of(result.module, code); }

  Module model;
  std::vector<Sample> samples;
  Quantized result;
};

bool has_one_grid(const Node& node) {
  return node.result().type.is_quantized() && std::ranges::all_of(node.operands(), [&](const Value* operand) {
           return operand->type.element == INT32 || operand->type.same_encoding(node.result().type);
         });
}

TEST(Traps, OperatorsThatMoveValuesShareOneRange) {
  const Case moved(R"(input x: float32[1, 4, 4, 2]
    a = MAX_POOL_2D(x, filter_width=2, filter_height=2)
    b = AVERAGE_POOL_2D(a, filter_width=2, filter_height=2)
    c = SLICE(b, [0, 0, 0, 0], [1, 2, 2, 2])
    d = RESIZE_NEAREST_NEIGHBOR(c, [4, 4])
    e = LOGISTIC(x)
    f = MIRROR_PAD(e, [[0, 0], [0, 0], [0, 0], [1, 0]])
    g = MAXIMUM(d, x)
    y = CONCATENATION(f, g, axis=3)
    output y)",
                   kLikeOne);
  for (const Code code :
       {Code::MAX_POOL_2D, Code::AVERAGE_POOL_2D, Code::SLICE, Code::RESIZE_NEAREST_NEIGHBOR,
        Code::MIRROR_PAD, Code::MAXIMUM, Code::CONCATENATION})
    EXPECT_TRUE(has_one_grid(moved.node(code))) << Opcode(code).name();
  EXPECT_GT(moved.sqnr(), 40);
}

TEST(Traps, ALargeBiasCoarsensItsChannelRatherThanOverflowing) {
  for (const Element element : {UINT8, INT8, INT16}) {
    const Case large(R"(input x: float32[1, 2]
      y = FULLY_CONNECTED(x, [[1e-12, -1e-12], [1, 2]], [86.0, -1.216])
      output y)",
                     {.activations = element, .equalize = false});
    const std::vector<float> bias = large.node(Code::FULLY_CONNECTED).operand(2)->constant().reals();
    EXPECT_NEAR(bias[0], 86, 1e-3);
    EXPECT_NEAR(bias[1], -1.216, 1e-3);
    EXPECT_THAT(notes_of(large.result, kLargeBias), HasSubstr("\"y\" would have overflowed"));
    EXPECT_GT(large.sqnr(), 45);
  }
}

TEST(Traps, AConcatenationConvertsThePartsThatCannotTakeItsRange) {
  const Case joined(R"(input x: float32[1, 32]
    fixed = TANH(x)
    shared = MUL(x, 0.75)
    wide = MUL(x, 4.0)
    y = CONCATENATION(fixed, shared, wide, axis=1)
    other = MUL(shared, shared)
    output y, other)",
                    kLikeOne);
  const Node& join = joined.node(Code::CONCATENATION);
  EXPECT_TRUE(has_one_grid(join));
  EXPECT_EQ(join.operand(0)->producer()->code(), Code::QUANTIZE);
  EXPECT_EQ(join.operand(1)->producer()->code(), Code::QUANTIZE);
  EXPECT_EQ(join.operand(2)->name, "wide");
  EXPECT_NEAR(scale_of(joined.result.module, "shared"), 1.5 / 255, 1e-4);
  EXPECT_GT(sqnr_of(joined.result.module, fake_quantize(joined.result.module), joined.samples), 50);
}

constexpr const char* kDetector = R"(input x: float32[1, 16, 4]
  boxes = MUL(x, 640.0)
  scores = LOGISTIC(x)
  joined = CONCATENATION(boxes, scores, axis=2)
  y = TRANSPOSE(joined, [0, 2, 1])
  output y
  signature "detect" {graph=0, inputs={image=0}, outputs={found=0}})";

TEST(Traps, BoxesDoNotDrownScores) {
  const Case floats(kDetector);
  EXPECT_GT(floats.sqnr(), 40);
  EXPECT_THAT(notes_of(floats.result, kUnlikeParts), HasSubstr("each part keeps its own scale"));

  const Case integers(kDetector, {.target = Target::kTfliteMicro});
  EXPECT_LT(integers.sqnr(), 3);
  EXPECT_THAT(notes_of(integers.result, kUnlikeParts), HasSubstr("--split-outputs"));

  const Case split(kDetector, {.target = Target::kTfliteMicro, .split_outputs = true});
  EXPECT_GT(split.sqnr(), 40);
  EXPECT_EQ(split.result.module.main().outputs().at(1)->name, "scores");
  EXPECT_THAT(split.result.module.signatures[0].outputs,
              ElementsAre(Signature::Alias{"found_0", 0}, Signature::Alias{"found_1", 1}));
}

TEST(Traps, MasksAreClampedToWhatSoftmaxNeeds) {
  for (const std::string mask : {"-10000", "-1e9", "-3.4028235e38", "-inf"}) {
    const std::string constant = "const mask: float32[4] = [0, 0, " + mask + ", " + mask + "]\n";
    const std::vector<std::string> forms{
        constant + "s = ADD(x, mask)",
        "const keep: bool[4] = [true, true, false, false]\nconst low: float32[] = " + mask +
            "\ns = SELECT_V2(keep, x, low)"};
    for (const std::string& form : forms) {
      for (const Element element : {UINT8, INT8, INT16}) {
        const Case masked("input x: float32[8, 4]\n" + form + "\ny = SOFTMAX(s)\noutput y",
                          {.activations = element}, 3);
        EXPECT_GT(masked.sqnr(), 32) << form;
        EXPECT_EQ(run(masked.result.module, masked.samples[0])[0].reals()[3], 0) << form;
        EXPECT_THAT(notes_of(masked.result, kMask), HasSubstr("\"s\""));
      }
    }
  }
}

TEST(Traps, AMaskMayBeAnInputOrBeComputed) {
  const std::vector<std::pair<std::string, const char*>> forms{
      {"s = ADD(x, mask)", "float32[4] = [0, 0, 0, -1e9]"},
      {"off = SUB(1.0, mask)\nlow = MUL(off, -3.4028235e38)\ns = ADD(x, low)", "float32[4] = [1, 1, 1, 0]"}};
  for (const auto& [form, mask] : forms) {
    const Module model =
        parse_text("input x: float32[8, 4]\ninput mask: float32[4]\n" + form + "\ny = SOFTMAX(s)\noutput y");
    std::vector<Sample> samples = random_samples(model, 8, 3);
    for (Sample& sample : samples) sample[1] = tensor(mask);
    for (const Element element : {UINT8, INT16})
      EXPECT_GT(sqnr_of(model, quantize_on(model, samples, {.activations = element}).module, samples), 32)
          << form;
  }
}

TEST(Traps, AnInfiniteRangeIsRefusedByName) {
  const Module model = parse_text("input x: float32[2]\nratio = DIV(1.0, x)\ny = ADD(ratio, x)\noutput y");
  EXPECT_THAT([&] { quantize_on(model, samples_of({"float32[2] = [0, 1]"})); },
              FailsWith("tensor \"ratio\" reaches infinity"));
}

TEST(Traps, OrdinaryModelsAreNotRefused) {
  const Case ordinary(R"(input x: float32[1, 4, 4, 2]
    input w: float32[3, 8]
    const filter: float32[2, 1, 1, 2] = random(1)
    a = CONV_2D(x, filter)
    b = SQUARED_DIFFERENCE(a, 0.5)
    shape = SHAPE(b)
    size = STRIDED_SLICE(shape, [1], [3], [1])
    sizes = MUL(size, [1, 2])
    c = RESHAPE(b, sizes)
    d = CUMSUM(c, 1)
    e = FULLY_CONNECTED(d, w)
    f, g = SPLIT(0, e, num_splits=2)
    h, i = UNPACK(f, num=2, axis=0)
    y = ADD(h, i)
    output y, g, sizes)");
  EXPECT_GT(ordinary.sqnr(), 30);
  EXPECT_EQ(ordinary.node(Code::CONV_2D).operand(2)->type.element, INT32);
  EXPECT_EQ(type_of(ordinary.result.module, "sizes"), type_of(ordinary.model, "sizes"));
  EXPECT_THAT(notes_of(ordinary.result, kStaysFloat),
              HasSubstr("FULLY_CONNECTED \"e\" stays float: its operand 'weights' is not a constant"));
}

constexpr const char* kLayer =
    "input x: float32[1, 8]\nconst w: float32[4, 8] = random(1)\ny = FULLY_CONNECTED(x, w)\noutput y";

TEST(Traps, TheDefaultIsPerChannelAndNeedsData) {
  EXPECT_EQ(Case(kLayer).node(Code::FULLY_CONNECTED).operand(1)->type.quantization.scale.size(), 4);
  EXPECT_THAT([] { quantize_on(parse_text(kLayer), {}); }, FailsWith("no calibration samples"));
}

TEST(Traps, HistogramsResistAnOutlierInEverySample) {
  const Module model = parse_text("input x: float32[4096]\ny = NEG(x)\noutput y");
  std::vector<Sample> samples = random_samples(model);
  for (Sample& sample : samples) {
    std::vector<float> values = sample[0].reals();
    for (float& value : values) value *= value * value;
    values[7] = 100;
    sample[0] = Tensor::list(values);
  }
  const TensorStatistics seen = calibrate(model, samples).tensors.at("x");
  EXPECT_EQ(choose_range(seen, {RangeMethod::kPercentile}, UINT8).max, 100);
  EXPECT_NEAR(choose_range(seen, {RangeMethod::kElementPercentile, 0.1, 99.9}, UINT8).max, 1, 0.05);
  EXPECT_LT(choose_range(seen, {RangeMethod::kEntropy}, UINT8).max, 50);
}

TEST(Traps, AnyAlphaOfAPreluIsKept) {
  for (const std::string alpha :
       {"float32[1, 1, 3] = [0, -0.5, 0.25]", "float32[] = 0.25", "float32[2, 2, 3] = random(1)"}) {
    const Case prelu("input x: float32[1, 2, 2, 3]\nconst alpha: " + alpha +
                     "\ny = PRELU(x, alpha)\noutput y");
    const Tensor codes = prelu.node(Code::PRELU).operand(1)->constant();
    EXPECT_GT(std::ranges::min(codes.type.quantization.scale), 0);
    EXPECT_TRUE(
        is_near(Tensor::of(codes.shape(), codes.reals()), tensor(alpha), codes.count() > 3 ? 0.005 : 1e-6));
  }
}

TEST(Traps, TinyRangesUseAllCodes) {
  const Case tiny(
      "input x: float32[1, 8]\nconst w: float32[4, 8] = random(1, -0.0001, 0.0001)\ny = FULLY_CONNECTED(x, "
      "w)\noutput y",
      {.activations = INT8}, 0.001F);
  EXPECT_GT(tiny.sqnr(), 38);
}

TEST(Traps, FixedRangesAreThoseOfTheRuntime) {
  const std::string text =
      "input x: float32[1, 8]\na = LOG_SOFTMAX(x)\nb = L2_NORMALIZATION(x)\nc = SOFTMAX(x)\nd = "
      "LOGISTIC(x)\ne = TANH(x)\noutput a, b, c, d, e";
  const auto grids = [&](const QuantizeSettings& settings) {
    const Case fixed(text, settings);
    std::vector<std::pair<float, int>> found;
    for (const Value* output : fixed.result.module.main().outputs())
      found.emplace_back(std::round(1 / output->type.quantization.scale[0]),
                         output->type.quantization.zero_point[0]);
    return found;
  };
  using testing::Pair;
  EXPECT_THAT(grids(kLikeOne),
              ElementsAre(Pair(16, 255), Pair(128, 128), Pair(255, 0), Pair(256, 0), Pair(128, 128)));
  EXPECT_THAT(grids({.target = Target::kTfliteMicro}),
              ElementsAre(Pair(16, 127), Pair(128, 0), Pair(256, -128), Pair(256, -128), Pair(128, 0)));
}

TEST(Traps, AWholeScaleIsRoundedUp) {
  const Module model = parse_text("input x: float32[2]\ny = FLOOR(x)\noutput y");
  const Module quantized = quantize_on(model, samples_of({"float32[2] = [-99.5, 257.5]"}), kLikeOne).module;
  EXPECT_EQ(scale_of(quantized, "y"), 2);
  EXPECT_EQ(type_of(quantized, "y").quantization.zero_point[0], 50);
}

TEST(Traps, MixedPrecisionConvertsAroundASquare) {
  QuantizeSettings settings = kLikeOne;
  settings.layers = {{{"square"}, INT16}};
  const Case mixed("input x: float32[16]\nsquare = MUL(x, x)\ny = ADD(square, x)\noutput y", settings);
  const Node& square = mixed.node(Code::MUL);
  EXPECT_EQ(square.operand(0)->type.element, INT16);
  EXPECT_EQ(square.operand(0), square.operand(1));
  EXPECT_EQ(mixed.node(Code::ADD).operand(0)->type.element, UINT8);
  EXPECT_EQ(count_of(mixed.result.module, Code::QUANTIZE), 2);
}

TEST(Traps, WeightsOnlyCoversAllLayersAndListsTheRest) {
  const Module model = parse_text(R"(input x: float32[1, 4, 4, 8]
    const up: float32[8, 2, 2, 8] = random(1)
    const each: float32[1, 3, 3, 8] = random(2)
    const mix: float32[8, 1, 1, 8] = random(3)
    const last: float32[4, 512]{min=[-1], max=[1]} = random(4)
    const table: float32[4, 256] = random(5)
    a = TRANSPOSE_CONV([1, 8, 8, 8], up, x, stride_w=2, stride_h=2)
    b = DEPTHWISE_CONV_2D(a, each)
    c = CONV_2D(b, mix)
    d = FULLY_CONNECTED(c, last)
    y = BATCH_MATMUL(d, table)
    output y)");
  for (const auto& [element, least] : {std::pair{INT4, 12}, {INT8, 36}, {INT16, 84}}) {
    const Quantized result = quantize_on(model, {}, {.weights = element, .weights_only = true});
    for (const char* name : {"up", "each", "mix", "last"})
      EXPECT_EQ(type_of(result.module, name).element, element);
    EXPECT_THAT(notes_of(result, kStaysFloat), HasSubstr("BATCH_MATMUL \"y\""));
    EXPECT_GT(sqnr_of(model, result.module, random_samples(model)), least);
  }
}

TEST(Traps, FakeQuantizationTakesWhateverWasQuantized) {
  const Case varied(R"(input x: float32[1, 4, 4, 1]
    a = PADV2(x, [[0, 0], [1, 1], [0, 0], [0, 0]], 0.5)
    b = MIRROR_PAD(a, [[0, 0], [0, 0], [1, 1], [0, 0]])
    c = SQUEEZE(b)
    d = ELU(c)
    e = POW(d, 2.0)
    f = TILE(e, [1, 2])
    y = EXPAND_DIMS(f, 0)
    above = GREATER(d, 0.25)
    output y, above)",
                    kLikeOne);
  const Module fake = fake_quantize(varied.result.module);
  EXPECT_EQ(node_of(fake, Code::POW).result().type.element, FLOAT32);
  EXPECT_EQ(fake.main().outputs()[0]->name, "y");
  EXPECT_GT(sqnr_of(varied.result.module, fake, varied.samples), 100);
}

TEST(Traps, TinyBiasScalesAreExactProducts) {
  const Case wide(
      "input x: float32[1, 2]\ny = FULLY_CONNECTED(x, [[0.5, 1], [1, 2]], [0.25, -1.216])\noutput y",
      {.activations = INT16});
  const Node& layer = wide.node(Code::FULLY_CONNECTED);
  const auto scales = [&](int position) { return layer.operand(position)->type.quantization.scale; };
  EXPECT_LT(scales(2)[1], 1e-8);
  EXPECT_THAT(scales(2), ElementsAre(scales(0)[0] * scales(1)[0], scales(0)[0] * scales(1)[1]));
}

TEST(Traps, AMovingAverageKeepsItsWholeBatch) {
  TensorStatistics seen{.min = std::vector<float>(600)};
  for (int i = 1; i <= 600; ++i) seen.max.push_back(static_cast<float>(i));
  const auto top = [&](int batch) {
    return choose_range(seen, {.method = RangeMethod::kMovingAverage, .moving_average_batch = batch}, UINT8)
        .max;
  };
  EXPECT_FLOAT_EQ(top(300), 0.9 * 300 + 0.1 * 600);
  EXPECT_FLOAT_EQ(top(256), 0.9 * (0.9 * 256 + 0.1 * 512) + 0.1 * 600);
  EXPECT_THAT([] { QuantizationJob::check(parse_text(kLayer), {.ranges = {.moving_average_batch = 0}}); },
              FailsWith("at least 1"));
}

TEST(Traps, MaxPoolNeedsNoFlagToKeepItsScale) {
  const Case pooled(
      "input x: float32[1, 4, 4, 2]\ny = MAX_POOL_2D(x, filter_width=4, filter_height=4)\noutput y",
      kLikeOne);
  EXPECT_TRUE(has_one_grid(pooled.node(Code::MAX_POOL_2D)));
}

TEST(FieldReports, AConstantIsQuantizedForEachOfItsRoles) {
  const Case shared(R"(input x: float32[1, 2, 2, 2]
    const zero: float32[2] = 0
    const w: float32[2, 1, 1, 2] = random(1)
    a = CONV_2D(x, w, zero)
    y = ADD(a, zero)
    output y)");
  EXPECT_EQ(shared.node(Code::CONV_2D).operand(2)->type.element, INT32);
  EXPECT_EQ(shared.node(Code::ADD).operand(1)->type.element, UINT8);
  EXPECT_GT(shared.sqnr(), 38);
}

TEST(FieldReports, TheLowestFloatAsPaddingBecomesTheLowestCode) {
  for (const QuantizeSettings& settings :
       {kLikeOne, kByExtremes, {.activations = INT8}, {.activations = INT16}}) {
    const Case padded(R"(input x: float32[1, 2, 2, 1]
      p = PADV2(x, [[0, 0], [1, 1], [1, 1], [0, 0]], -3.4028235e38)
      y = MAX_POOL_2D(p, filter_width=3, filter_height=3, padding=VALID)
      output y)",
                      settings);
    const Node& pad = padded.node(Code::PADV2);
    EXPECT_TRUE(has_one_grid(pad) && has_one_grid(padded.node(Code::MAX_POOL_2D)));
    EXPECT_LE(pad.result().type.quantization.scale[0], 2.0 / 255);
    EXPECT_EQ(pad.operand(2)->constant().integers()[0], code_range(pad.result().type.element).min);
    EXPECT_GT(padded.sqnr(), 40);
  }
}

TEST(FieldReports, NanIsSkippedUnlessItIsAll) {
  const Module model = parse_text("input x: float32[3]\nroot = SQRT(x)\noutput root");
  const TensorStatistics seen = calibrate(model, samples_of({"float32[3] = [-1, 1, 4]"})).tensors.at("root");
  EXPECT_THAT(seen.min, ElementsAre(1));
  EXPECT_THAT(seen.max, ElementsAre(2));
  EXPECT_THAT([&] { quantize_on(model, samples_of({"float32[3] = -1"})); },
              FailsWith("tensor \"root\" holds nothing but NaN"));
}

TEST(FieldReports, WholeNumbersStayExactBeforeFloorAndCast) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"y = FLOOR(x)", "float32[8] = [0, 1, 2, 3, 4, 5, 6, 7]"},
      {"a = ADD(x, [1.0, 2, 3, 4, 5, 6, 7, 8])\ny = FLOOR(a)", "float32[8] = [0, 1, 2, 3, 4, 5, 6, 7]"},
      {"a = MUL(x, 3.0)\ny: int32[8] = CAST(a)", "float32[8] = [0, 1, 2, 3, 4, 5, 6, 7]"},
      {"a = ADD(x, 1.0)\ny: int32[8] = CAST(a)", "float32[8] = [0, 1, 2, 3, 4, 5, 6, 30000]"}};
  for (const auto& [body, input] : cases) {
    const Module model = parse_text(std::string("input x: float32[8]\n") + body + "\noutput y");
    const std::vector<Sample> samples = samples_of({input});
    EXPECT_TRUE(is_near(run(quantize_on(model, samples).module, samples[0]), run(model, samples[0]), 0))
        << body;
  }
}

TEST(FieldReports, InputsInTheWrongOrderAreRefusedByName) {
  const Module model =
      parse_text("input a: float32[1, 20, 20, 1]\ninput b: float32[1, 40, 40, 1]\ny = NEG(a)\noutput y, b");
  std::vector<Sample> samples = random_samples(model, 1);
  std::ranges::reverse(samples[0]);
  EXPECT_THAT([&] { calibrate(model, samples); },
              FailsWith("\"a\" takes float32[1, 20, 20, 1], but got float32[1, 40, 40, 1]"));
}

TEST(FieldReports, OutputsKeepTheirCountOrderAndNames) {
  const std::string text = R"(input x: float32[2]
    const a = [1.0, 1]
    const b = [2.0, 2]
    const c = [1.0, 1]
    y = TANH(x)
    output a, y, b, c, y, x)";
  for (const QuantizeSettings& settings : {QuantizeSettings{}, kLikeOne}) {
    const Case outputs(text, settings);
    std::vector<std::string> names;
    for (const Module saved = read_model(write_model(outputs.result.module, Format::kCircle));
         const Value* output : saved.main().outputs())
      names.push_back(output->name);
    EXPECT_THAT(names, ElementsAre("a", "y", "b", "c", "y", "x"));
    EXPECT_GT(outputs.sqnr(), 40);
  }
}

}  // namespace
}  // namespace circlet
