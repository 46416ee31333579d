#include "canonical/dialect.h"
#include "formats/model_file.h"
#include "harness/models.h"
#include "passes/optimize.h"
#include "support/random.h"
#include "support/text.h"

namespace circlet {
namespace {

using testing::ElementsAre;

std::vector<std::string> operators_of(const Module& module) {
  std::vector<std::string> names;
  for (const Node& node : module.main().nodes()) names.push_back(node.opcode.name());
  return names;
}

Module with_passes(const Module& module, const std::vector<std::string>& names) {
  OptimizeSettings settings;
  for (const std::string& name : names) settings.flags[name];
  return optimize(module, settings).module;
}

Module lowered(const Module& module) { return with_passes(module, {"lower_canonical", "cancel_codecs"}); }
Module at_o1(const Module& module) { return optimize(module, {.level = 1}).module; }
Module example() { return read_model(read_file(source_path("examples/canonical.cir"))); }

bool is_all_circle(const Module& module) {
  return std::ranges::all_of(module.main().nodes(), [](const Node& node) { return node.opcode.is_circle(); });
}

// `body` computes the Feature y from the Feature f, which holds 1 to 9 in three rows.
std::string on_nine(std::string_view body) {
  return formatted(R"(const x: float32[1, 1, 3, 3] = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    f = canonical.FeatureEncode(x, layout="NCHW")
    w = canonical.FilterEncode([[[[1.0, 2], [3, 4]]]], layout="OIHW")
    {}
    z = canonical.FeatureDecode(y, layout="NCHW") output z)",
                   body);
}

// `body` computes the Tensor z from x.
std::string on_six(std::string_view body) {
  return formatted("const x = [[1.0, -2, 3], [4, 9, -6]] {} output z", body);
}

// The expected values follow from the definitions in docs/canonical.md.
TEST(Canonical, NodesAndTheirLoweringsGiveWhatIsDefined) {
  const std::pair<std::string, const char*> cases[]{
      {on_nine("y = canonical.Conv2D(f, w)"), "float32[1, 1, 2, 2] = [37, 47, 67, 77]"},
      {on_nine("y = canonical.Conv2D(f, w, stride=[2, 2], padding=[1, 0, 1, 0])"),
       "float32[1, 1, 2, 2] = [4, 18, 36, 77]"},
      {on_nine("y = canonical.Conv2D(f, w, dilation=[2, 2])"), "float32[1, 1, 1, 1] = [64]"},
      {on_nine("y = canonical.TransposedConv2D(f, w, padding=[1, 1, 1, 1])"),
       "float32[1, 1, 2, 2] = [23, 33, 53, 63]"},
      {on_nine(R"(d = canonical.DepthwiseFilterEncode([[[[2.0, -1]]]], layout="HWCM")
                  y = canonical.DepthwiseConv2D(f, d, stride=[2, 2]))"),
       "float32[1, 2, 2, 2] = [2, 6, 14, 18, -1, -3, -7, -9]"},
      {on_nine("y = canonical.MaxPool2D(f, window=[2, 2], stride=[2, 2])"), "float32[1, 1, 1, 1] = [5]"},
      {on_nine("y = canonical.MaxPool2D(f, window=[2, 2], stride=[2, 2], ceil=true)"),
       "float32[1, 1, 2, 2] = [5, 6, 8, 9]"},
      {on_nine("y = canonical.AvgPool2D(f, window=[2, 2], stride=[2, 2], padding=[1, 0, 1, 0])"),
       "float32[1, 1, 2, 2] = [1, 2.5, 5.5, 7]"},
      {on_nine(
           "y = canonical.AvgPool2D(f, window=[2, 2], stride=[2, 2], padding=[1, 0, 1, 0], convention=FULL)"),
       "float32[1, 1, 2, 2] = [0.25, 1.25, 2.75, 7]"},
      {on_nine("b = canonical.BiasEncode([-2.0]) g = canonical.FeatureBiasAdd(f, b) y = canonical.ReLU6(g)"),
       "float32[1, 1, 3, 3] = [0, 0, 1, 2, 3, 4, 5, 6, 6]"},
      {on_nine("g = canonical.EltwiseMul(f, f) h = canonical.EltwiseSqrt(g) y = canonical.EltwiseAdd(h, f)"),
       "float32[1, 1, 3, 3] = [2, 4, 6, 8, 10, 12, 14, 16, 18]"},
      {on_six("r = canonical.ReLU(x) d = canonical.EltwiseSub(x, r) z = canonical.EltwiseDiv(d, x)"),
       "float32[2, 3] = [0, 1, 0, 0, 0, 1]"},
      {on_six("t = canonical.Tanh(x) m = canonical.EltwiseMax(x, t) z = canonical.Forward(m)"),
       "float32[2, 3] = [1, -0.9640276, 3, 4, 9, -0.9999877]"},
      {on_six("b = canonical.BiasEncode([10.0, 20]) z = canonical.TensorBiasAdd(x, b, axis=0)"),
       "float32[2, 3] = [11, 8, 13, 24, 29, 14]"},
      {on_six(R"(a = canonical.MatrixEncode(x, layout="HW") b = canonical.MatrixEncode(x, layout="WH")
                 c = canonical.MatMul(a, b) z = canonical.MatrixDecode(c, layout="HW"))"),
       "float32[2, 2] = [14, -32, -32, 133]"},
      {on_six("t = canonical.TensorTranspose(x, perm=[1, 0]) z = canonical.FixedReshape(t, shape=[6])"),
       "float32[6] = [1, 4, -2, 9, 3, -6]"},
      {on_six("m = canonical.TensorReduce(x, axes=[0]) z = canonical.TensorConcat(m, x, axis=0)"),
       "float32[3, 3] = [2.5, 3.5, -1.5, 1, -2, 3, 4, 9, -6]"},
      {on_six("z = canonical.TensorBroadcast([[1.0], [2]], shape=[-1, 2])"), "float32[2, 2] = [1, 1, 2, 2]"},
      {on_six("z = canonical.TensorSoftmax([[0.0, 1], [1.0986123, 1]], axis=0)"),
       "float32[2, 2] = [0.25, 0.5, 0.75, 0.5]"},
      {on_six("z = canonical.TensorConstantPad(x, 7.0, front=[0, 1])"),
       "float32[2, 4] = [7, 1, -2, 3, 7, 4, 9, -6]"},
  };
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    const Module module = parse_text(text), circle = lowered(module);
    EXPECT_TRUE(is_near(run(module)[0], tensor(expected)));
    EXPECT_TRUE(is_all_circle(circle));
    EXPECT_TRUE(is_near(run(circle)[0], tensor(expected)));
    EXPECT_EQ(print_text(parse_text(print_text(module))), print_text(module));
  }
}

std::string random_window(Random& random) {
  const auto pair = [&](int low, int high) {
    return formatted("{}, {}", random.integer(low, high), random.integer(low, high));
  };
  const int kind = random.integer(0, 4), groups = random.integer(1, 2);
  const std::string size = pair(kind >= 3 ? 2 : 1, 3);
  std::string options = formatted("stride=[{}], dilation=[{}]", pair(1, 3), pair(1, random.integer(1, 2)));
  const int most = kind >= 3 ? 1 : 2;
  options += kind < 2 && random.chance(0.2) ? ", same=true"
                                            : formatted(", padding=[{}, {}]", pair(0, most), pair(0, most));
  if (kind >= 3) options += formatted(", window=[{}], ceil={}", size, random.chance(0.5));
  if (kind == 3) return formatted("y = canonical.MaxPool2D(f, {})", options);
  if (kind == 4)
    return formatted("y = canonical.AvgPool2D(f, {}, convention={})", options,
                     random.chance(0.5) ? "FULL" : "VALID");
  if (kind == 1) {
    return formatted(
        R"(const w: float32[4, {}, {}] = random(1) k = canonical.DepthwiseFilterEncode(w, layout="CMHW")
                        y = canonical.DepthwiseConv2D(f, k, {}))",
        groups, size, options);
  }
  if (kind == 2) options += formatted(", output_padding=[{}]", pair(0, 2));
  return formatted(R"(const w: float32[6, {}, {}] = random(1) k = canonical.FilterEncode(w, layout="OIHW")
                      y = canonical.{}Conv2D(f, k, {}, groups={}))",
                   4 / groups, size, kind == 2 ? "Transposed" : "", options, groups);
}

TEST(Canonical, LoweringKeepsEveryWindowInPlace) {
  Random random(8);
  for (int trial = 0; trial < 600; ++trial) {
    const std::string sizes = formatted("2, 4, {}, {}", random.integer(5, 9), random.integer(5, 9));
    const std::string text =
        formatted(R"(input x: float32[{}] f = canonical.FeatureEncode(x, layout="NCHW") {}
                                          z = canonical.FeatureDecode(y, layout="NCHW") output z)",
                  trial % 2 == 0 ? sizes : "?, 4, ?, ?", random_window(random));
    SCOPED_TRACE(text);
    const Module module = parse_text(text), circle = lowered(module);
    const std::vector<Tensor> inputs{tensor(formatted("float32[{}] = random(2)", sizes))};
    ASSERT_TRUE(is_all_circle(circle));
    ASSERT_TRUE(is_near(run(circle, inputs), run(module, inputs)));
  }
}

TEST(Canonical, PaddingBecomesSameOnlyWhereThatIsExact) {
  const auto lowered_on = [](int size) {
    return operators_of(at_o1(parse_text(formatted(R"(input x: float32[1, {0}, {0}, 2]
        const w: float32[2, 3, 3, 2] = random(1)
        f = canonical.FeatureEncode(x, layout="NHWC") k = canonical.FilterEncode(w, layout="OHWI")
        y = canonical.Conv2D(f, k, stride=[2, 2], padding=[1, 1, 1, 1])
        z = canonical.FeatureDecode(y, layout="NHWC") output z)",
                                                   size))));
  };
  EXPECT_THAT(lowered_on(7), ElementsAre("CONV_2D"));
  EXPECT_THAT(lowered_on(8), ElementsAre("PAD", "CONV_2D"));
}

TEST(Canonical, FeatureBiasAddLowersAloneToDecodeAddEncode) {
  EXPECT_THAT(operators_of(with_passes(example(), {"lower_feature_bias_add"})),
              ElementsAre("canonical.FeatureEncode", "canonical.FilterEncode", "canonical.BiasEncode",
                          "canonical.Conv2D", "canonical.FeatureDecode", "canonical.BiasDecode", "ADD",
                          "canonical.FeatureEncode", "canonical.ReLU", "canonical.FeatureDecode"));
}

TEST(Canonical, TheExampleEndsAsOneConvolution) {
  const Module source = example(), cancelled = lowered(source), fused = at_o1(source);
  EXPECT_THAT(operators_of(cancelled), ElementsAre("TRANSPOSE", "CONV_2D", "ADD", "RELU"));
  EXPECT_THAT(cancelled.main().nodes().front().operand(1)->constant().integers(), ElementsAre(3, 0, 1, 2));
  EXPECT_EQ(cancelled.main().find("convolved")->producer()->code(), Code::CONV_2D);

  ASSERT_THAT(operators_of(fused), ElementsAre("CONV_2D"));
  const Node& convolution = fused.main().nodes().front();
  EXPECT_EQ(convolution.activation(), Activation::RELU);
  EXPECT_EQ(convolution.operand("filter")->constant().shape(), (Shape{4, 3, 3, 3}));
  EXPECT_EQ(convolution.operand("bias")->constant(), source.main().find("offsets")->constant());
  EXPECT_TRUE(is_near(run(fused, random_inputs(source)), run(source, random_inputs(source))));
}

TEST(Canonical, NothingIsFusedIntoAValueWithASecondReader) {
  const Module source = parse_text(print_text(example()) +
                                   R"(raw = canonical.FeatureDecode(convolved, layout="NHWC") output raw)");
  const Module fused = at_o1(source);
  ASSERT_THAT(operators_of(fused), ElementsAre("CONV_2D", "ADD"));
  EXPECT_EQ(fused.main().nodes().front().activation(), Activation::NONE);
  EXPECT_TRUE(is_near(run(fused, random_inputs(source)), run(source, random_inputs(source))));
}

TEST(Canonical, ABroadcastIsBypassedButKeptForOtherReaders) {
  const std::string text = R"(input x: float32[1, 3] input y: float32[2, 3]
    wide = canonical.TensorBroadcast(x, shape=[2, 3]) z = canonical.EltwiseSub(y, wide) output z)";
  const std::vector<std::string> passes{"lower_canonical", "bypass_broadcast"};
  EXPECT_THAT(operators_of(with_passes(parse_text(text), passes)), ElementsAre("SUB"));
  EXPECT_THAT(operators_of(with_passes(parse_text(text + ", wide"), passes)), ElementsAre("TILE", "SUB"));
}

TEST(Canonical, FaultsAreNamed) {
  const std::pair<std::string, const char*> cases[]{
      {on_nine("y = canonical.Conv2D(x, w)"), "'input' is a Tensor, but must be a Feature"},
      {on_nine(R"(y = canonical.FeatureEncode(x, layout="NHHC"))"), "must be the letters NHWC"},
      {on_nine("y = canonical.Conv2D(f, w, stride=[0, 1])"), "'stride' is [0, 1]"},
      {on_nine("y = canonical.Conv2D(f, w, dilation=[3, 1])"), "the window spans 4 cells"},
      {on_nine("y = canonical.MaxPool2D(f, window=[1, 1], padding=[1, 0, 0, 0])"), "only padding"},
      {on_six("z = canonical.EltwiseAdd(x, [1.0])"), "use TensorBroadcast"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT([&] { evaluate(text); }, FailsWith(message));
  EXPECT_THAT([] { write_model(example(), Format::kCircle); }, FailsWith("canonical dialect"));
}

}  // namespace
}  // namespace circlet
