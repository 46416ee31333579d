// The weighted operators and pools, on cases worked by hand. tests/kernels covers their arithmetic at large.
#include "harness/models.h"

namespace circlet {
namespace {

void expect_gives(const std::string& model, const char* expected) {
  EXPECT_TRUE(is_near(evaluate(model + "\noutput y"), tensor(expected))) << model;
}

void expect_refuses(const std::string& model, const char* reason) {
  EXPECT_THAT([&] { evaluate(model + "\noutput y"); }, FailsWith(reason)) << model;
}

const std::string kImage = "const x: float32[1, 3, 3, 1] = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n";
const std::string kOnes = "const w: float32[1, 2, 2, 1] = 1\n";

TEST(Convolution, PutsAnOddPaddingAtTheEnd) {
  expect_gives(kImage + kOnes + "y = CONV_2D(x, w)",
               "float32[1, 3, 3, 1] = [12, 16, 9, 24, 28, 15, 15, 17, 9]");
}

TEST(Convolution, StridesAndDilatesEachAxisOnItsOwn) {
  expect_gives(kImage + kOnes + "y = CONV_2D(x, w, [0.5], padding=VALID, dilation_w_factor=2)",
               "float32[1, 2, 1, 1] = [14.5, 26.5]");
  expect_gives(kImage + kOnes + "y = CONV_2D(x, w, padding=VALID, stride_h=2)",
               "float32[1, 1, 2, 1] = [12, 16]");
}

TEST(Convolution, SplitsChannelsIntoGroups) {
  expect_gives(R"(const x: float32[1, 1, 1, 4] = [1, 2, 3, 4]
                  const w: float32[2, 1, 1, 2] = [1, 10, 100, 1000]
                  y = CONV_2D(x, w))",
               "float32[1, 1, 1, 2] = [21, 4300]");
}

TEST(Convolution, AppliesAFusedTanh) {
  expect_gives(
      kImage + kOnes +
          "y = CONV_2D(x, w, [-11.0], padding=VALID, stride_h=2, stride_w=2, fused_activation_function=TANH)",
      "float32[1, 1, 1, 1] = [0.7615942]");
}

TEST(Convolution, NamesWhatDoesNotFit) {
  expect_refuses(kImage + "const w: float32[1, 1, 1, 2] = 1\ny = CONV_2D(x, w)",
                 "the filter has 2 input channels but the input has 1");
  expect_refuses(kImage + kOnes + "y = CONV_2D(x, w, stride_w=0)", "must be at least 1");
  expect_refuses(kImage + kOnes + "y = CONV_2D(x, w, [1.0, 2.0])",
                 "the bias has 2 values for 1 output channels");
  expect_refuses(kImage + kOnes + "y = CONV_2D(x, w, padding=VALID, dilation_h_factor=9)",
                 "the window spans 10 pixels");
}

TEST(Convolution, NeedsNoMemoryForAVastDilation) {
  expect_gives(kImage +
                   "const w: float32[1, 3, 3, 1] = 2\ny = CONV_2D(x, w, dilation_h_factor=1000000000, "
                   "dilation_w_factor=1000000000)",
               "float32[1, 3, 3, 1] = [2, 4, 6, 8, 10, 12, 14, 16, 18]");
}

TEST(DepthwiseConvolution, FeedsNeighbouringOutputsFromOneInput) {
  expect_gives(R"(const x: float32[1, 1, 1, 2] = [1, 10]
                  const w: float32[1, 1, 1, 4] = [1, 2, 3, 4]
                  y = DEPTHWISE_CONV_2D(x, w, depth_multiplier=2))",
               "float32[1, 1, 1, 4] = [1, 2, 30, 40]");
}

const std::string kRow = "const x: float32[1, 1, 2, 1] = [1, 10]\nconst w: float32[1, 1, 3, 1] = [1, 2, 3]\n";

TEST(TransposedConvolution, AddsOverlappingWindows) {
  expect_gives(kRow + "y = TRANSPOSE_CONV([1, 1, 5, 1], w, x, padding=VALID, stride_w=2)",
               "float32[1, 1, 5, 1] = [1, 2, 13, 20, 30]");
  expect_gives(kRow + "y = TRANSPOSE_CONV([1, 1, 3, 1], w, x, [0.5], stride_w=2)",
               "float32[1, 1, 3, 1] = [2.5, 13.5, 20.5]");
}

TEST(TransposedConvolution, RunsMediaPipesCustomForm) {
  expect_gives(
      kRow +
          R"(y = "Convolution2DTransposeBias"(x, w, [0.5]) {custom_options=hex"010000000200000001000000"})",
      "float32[1, 1, 4, 1] = [1.5, 2.5, 13.5, 20.5]");
}

TEST(Convolution3D, SumsOverDepth) {
  expect_gives(R"(const x: float32[1, 3, 1, 1, 1] = [1, 2, 3]
                  const w: float32[2, 1, 1, 1, 2] = [1, 10, 100, 1000]
                  y = CONV_3D(x, w, [0.5, 0]))",
               "float32[1, 3, 1, 1, 2] = [201.5, 2010, 302.5, 3020, 3.5, 30]");
}

TEST(FullyConnected, FlattensOrKeepsItsAxes) {
  const std::string operands = "const x: float32[1, 2, 2] = [1, 2, 3, 4]\n";
  expect_gives(operands + "y = FULLY_CONNECTED(x, [[1.0, 10]], keep_num_dims=true)",
               "float32[1, 2, 1] = [21, 43]");
  expect_gives(operands + "y = FULLY_CONNECTED(x, [[1.0, 10]], _)", "float32[2, 1] = [21, 43]");
  expect_gives(operands + "y = FULLY_CONNECTED(x, [[1.0, 1, 1, 1]])", "float32[1, 1] = [10]");
  expect_refuses(operands + "y = FULLY_CONNECTED(x, [[1.0, 1, 1]])", "rows of 3 values");
}

TEST(FullyConnected, ReadsShuffledWeightsColumnByColumn) {
  expect_gives(R"(const w: float32[16, 2] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                                             1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2]
                  y = FULLY_CONNECTED([[1.0, 20]], w, weights_format=SHUFFLED16x1FLOAT32))",
               "float32[1, 16] = [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 55]");
}

// The reals are x = (1, 2), w = ((0.5, 1), (−0.25, 0.5)) and bias = (1, −1), so y = (3.5, −0.25).
TEST(FullyConnected, HeedsEachChannelsScaleAndZeroPoint) {
  expect_gives(R"(const x: uint8[1, 2]{scale=0.5, zero_point=10} = [12, 14]
                  const w: uint8[2, 2]{scale=[0.5, 0.25], zero_point=[100, 3]} = [101, 102, 2, 5]
                  const b: int32[2]{scale=[0.25, 0.125], zero_point=[0, 0]} = [4, -8]
                  y: uint8[1, 2]{scale=0.25, zero_point=7} = FULLY_CONNECTED(x, w, b))",
               "uint8[1, 2] = [21, 6]");
}

TEST(FullyConnected, SumsSixteenBitCodesPast32Bits) {
  expect_gives(R"(const x: int16[1, 8]{scale=1} = 30000
                  const w: int16[1, 8]{scale=1} = 30000
                  const b: int64[1]{scale=1} = [800000000]
                  y: int16[1, 1]{scale=1000000} = FULLY_CONNECTED(x, w, b))",
               "int16[1, 1] = [8000]");
}

TEST(FullyConnected, WidensFourBitWeights) {
  const std::string weights = "const w: int4[1, 3]{scale=0.5} = [-8, 7, 1]\n";
  expect_gives(weights + "y = FULLY_CONNECTED([[1.0, 2, 3]], w)", "float32[1, 1] = [4.5]");
  expect_gives(
      weights + "const x: int8[1, 3]{scale=1} = [1, 2, 3]\ny: int8[1, 1]{scale=0.5} = FULLY_CONNECTED(x, w)",
      "int8[1, 1] = [9]");
}

TEST(BatchMatMul, BroadcastsAndTransposesInEveryArithmetic) {
  for (const std::string type : {"float32", "int8", "uint8", "int16"}) {
    const auto typed = [&](const char* shape) {
      return type + shape + (type == "float32" ? "" : "{scale=1}");
    };
    const std::vector<Tensor> inputs{tensor(typed("[2, 2]") + " = [1, 2, 3, 4]"),
                                     tensor(typed("[2, 1, 2]") + " = [1, 10, 2, 0]")};
    const std::string product = formatted(
        "z: {} = BATCH_MATMUL(x, y, adjoint_lhs=true, adjoint_rhs=true)\noutput z", typed("[2, 2, 1]"));
    const Tensor expected = tensor(typed("[2, 2, 1]") + " = [31, 42, 2, 4]");
    const std::string x = "input x: " + typed("[2, 2]") + "\n";
    EXPECT_TRUE(is_near(evaluate(x + "input y: " + typed("[2, 1, 2]") + "\n" + product, inputs), expected))
        << type;
    EXPECT_TRUE(
        is_near(evaluate(x + "const y: " + typed("[2, 1, 2]") + " = [1, 10, 2, 0]\n" + product, {inputs[0]}),
                expected))
        << type;
  }
}

TEST(Pool, LeavesPaddingOutOfTheWindow) {
  const std::string options = "(x, filter_height=2, filter_width=2, stride_h=2, stride_w=2)";
  expect_gives(kImage + "y = AVERAGE_POOL_2D" + options, "float32[1, 2, 2, 1] = [3, 4.5, 7.5, 9]");
  expect_gives(kImage + "y = MAX_POOL_2D" + options, "float32[1, 2, 2, 1] = [5, 6, 8, 9]");
  expect_gives(kImage + "y = L2_POOL_2D" + options,
               "float32[1, 2, 2, 1] = [3.391165, 4.743416, 7.516648, 9]");
}

TEST(Pool, RoundsAMeanOfCodesAwayFromCodeZero) {
  expect_gives(R"(const x: int8[1, 1, 2, 2]{scale=0.1, zero_point=-128} = [-3, 3, -4, 4]
                  y = AVERAGE_POOL_2D(x, padding=VALID, filter_height=1, filter_width=2))",
               "int8[1, 1, 1, 2] = [-4, 4]");
}

TEST(Arithmetic, BroadcastsBothOperands) {
  expect_gives(R"(const a: float32[2, 1, 2, 1] = [1, 2, 3, 4]
                  const b: float32[2, 1, 2] = [10, 20, 30, 40]
                  y = SUB(b, a))",
               "float32[2, 2, 2, 2] = [9, 19, 8, 18, 29, 39, 28, 38, 7, 17, 6, 16, 27, 37, 26, 36]");
}

TEST(Arithmetic, TruncatesWrapsAndClampsIntegers) {
  expect_gives("y = DIV([7, -7], 2)", "int32[2] = [3, -3]");
  expect_gives("y = ADD([2147483647], 1)", "int32[1] = [-2147483648]");
  expect_gives("y = MUL([-1, 2, 5], 2, fused_activation_function=RELU6)", "int32[3] = [0, 4, 6]");
  expect_refuses("y = DIV([1], 0)", "divides an integer by zero");
}

TEST(Activation, FollowsItsOptions) {
  expect_gives("y = LEAKY_RELU([-2.0, 3], alpha=0.25)", "float32[2] = [-0.5, 3]");
  expect_gives("y = RELU_0_TO_1([-2.0, 0.5, 3])", "float32[3] = [0, 0.5, 1]");
  expect_gives("y = GELU([1.0])", "float32[1] = [0.8413447]");
  expect_gives("y = GELU([1.0], approximate=true)", "float32[1] = [0.841192]");
  expect_gives("y = SOFTMAX([[0.0, 0.5493061], [7, 7]], beta=2)", "float32[2, 2] = [0.25, 0.75, 0.5, 0.5]");
}

// So many elements that the interpreter uses a table of the 256 codes.
TEST(Activation, MapsEachEightBitCodeAsItsRealMaps) {
  const Module module = parse_text(R"(input x: int8[1000]{scale=[0.05], zero_point=[3]}
      const two: int8[]{scale=[0.5], zero_point=[0]} = 4
      t: uint8[1000]{scale=[0.01], zero_point=[120]} = TANH(x)
      d: int8[1000]{scale=[0.1], zero_point=[-20]} = SUB(two, x)
      output t, d)");
  const std::vector<Tensor> inputs = random_inputs(module), outputs = run(module, inputs);
  const std::vector<float> x = inputs[0].reals(), t = outputs[0].reals(), d = outputs[1].reals();
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_NEAR(t[i], std::tanh(x[i]), 0.00501);
    ASSERT_NEAR(d[i], 2 - x[i], 0.0501);
  }
}

TEST(Quantize, RoundsHalvesAwayFromZeroAndSaturates) {
  expect_gives("y: int8[4]{scale=0.5, zero_point=1} = QUANTIZE([0.25, -0.25, 100, -100])",
               "int8[4] = [2, 0, 127, -128]");
  expect_gives("const x: uint8[2]{scale=0.5, zero_point=3} = [0, 9]\ny = DEQUANTIZE(x)",
               "float32[2] = [-1.5, 3]");
}

}  // namespace
}  // namespace circlet
