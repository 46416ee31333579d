#include "accuracy/samples.h"
#include "quantize/gptq/cholesky.h"
#include "quantize/weights.h"

namespace circlet {
namespace {

struct LayerCase {
  const char* input;
  const char* weights;
  const char* layer;
  Shape hessian;
};

const LayerCase kLayerCases[] = {
    {"1, 7, 6", "3, 42", "FULLY_CONNECTED(x, w)", {42, 42}},
    {"2, 2, 150, 5", "3, 5", "FULLY_CONNECTED(x, w, keep_num_dims=true)", {5, 5}},
    {"1, 7, 7, 2", "3, 3, 3, 2", "CONV_2D(x, w, padding=SAME)", {18, 18}},
    {"2, 8, 7, 2", "3, 3, 2, 2", "CONV_2D(x, w, padding=SAME, stride_h=2, stride_w=3)", {12, 12}},
    {"1, 9, 8, 2", "3, 2, 3, 2", "CONV_2D(x, w, padding=VALID, stride_w=2, dilation_h_factor=2)", {12, 12}},
    {"1, 2, 1, 3",
     "2, 3, 3, 3",
     "CONV_2D(x, w, padding=SAME, dilation_h_factor=2, dilation_w_factor=2)",
     {27, 27}},
    {"1, 6, 5, 4", "6, 3, 2, 2", "CONV_2D(x, w, padding=SAME, stride_h=2)", {2, 12, 12}},
    {"1, 300, 300, 1", "1, 2, 1, 1", "CONV_2D(x, w, padding=VALID)", {2, 2}},
    {"2, 7, 8, 3",
     "1, 3, 2, 6",
     "DEPTHWISE_CONV_2D(x, w, padding=SAME, stride_h=2, depth_multiplier=2)",
     {3, 6, 6}},
    {"1, 8, 9, 2",
     "1, 3, 3, 2",
     "DEPTHWISE_CONV_2D(x, w, padding=VALID, stride_w=2, dilation_h_factor=2)",
     {2, 9, 9}},
    {"1, 2, 2, 1", "1, 5, 5, 1", "DEPTHWISE_CONV_2D(x, w, padding=SAME, dilation_w_factor=2)", {1, 25, 25}},
    {"2, 3, 4, 2",
     "3, 3, 4, 2",
     "TRANSPOSE_CONV([2, 6, 7, 3], w, x, padding=SAME, stride_h=2, stride_w=2)",
     {24, 24}},
    {"1, 3, 2, 2",
     "2, 2, 3, 2",
     "TRANSPOSE_CONV([1, 8, 5, 2], w, x, padding=VALID, stride_h=3, stride_w=2)",
     {12, 12}},
    {"1, 1, 2, 2", "2, 3, 3, 2", "TRANSPOSE_CONV([1, 1, 2, 2], w, x, padding=SAME)", {18, 18}},
};

// With W = 0 and Δ = w: (1/N)·Σ‖op(x; Δ)‖² = ½·ΣΔᵀHΔ, where the left side is from the layer's own kernel.
TEST(Hessian, GivesTheErrorOfAnyChangeToTheWeights) {
  for (const auto& [input, weights, layer, shape] : kLayerCases) {
    SCOPED_TRACE(layer);
    const Module module = parse_text(formatted(
        "input x: float32[{}] const w: float32[{}] = random(3) y = {} output y", input, weights, layer));
    const auto samples = samples_for(module, 3);
    double measured = 0;
    for (const Sample& sample : samples) {
      for (const float y : run(module, sample)[0].reals()) measured += y * y / 3.0;
    }

    const Tensor hessian = with_hessians(module, samples).averages.at("hessian/y");
    ASSERT_EQ(hessian.shape(), shape);
    const WeightRows rows(module.main().nodes().back());
    const int depth = shape[-1], groups = shape.rank() == 3 ? shape[0] : 1;
    double predicted = 0;
    for (int o = 0; o < rows.count(); ++o) {
      const kernels::Matrix h{&hessian.values<float>()[o / (rows.count() / groups) * depth * depth], depth,
                              depth};
      for (int i = 0; i < depth * depth; ++i) {
        ASSERT_EQ(h(i / depth, i % depth), h(i % depth, i / depth));
        predicted += 0.5 * rows.row(o)[i / depth] * h(i / depth, i % depth) * rows.row(o)[i % depth];
      }
    }
    EXPECT_NEAR(predicted, measured, 1e-5 * measured);
  }
}

TEST(Hessian, IsTwiceTheMeanOverSamples) {
  const Module module = parse_text("input x: float32[1, 2] y = FULLY_CONNECTED(x, [[1.0, 1]]) output y");
  const Statistics statistics =
      with_hessians(module, {{{tensor("float32[1, 2] = [1, 2]")}, {tensor("float32[1, 2] = [3, 0]")}}});
  EXPECT_EQ(statistics.averages.at("hessian/y"), tensor("float32[2, 2] = [10, 2, 2, 4]"));
  EXPECT_EQ(statistics.averages.at("patch_sum/y"), tensor("float32[1, 3] = [4, 2, 2]"));
}

TEST(Hessian, IsSharedBySiblingsAndMergesInAnyOrder) {
  const Module module = parse_text(R"(
    input x: float32[1, 5, 5, 2]
    const v: float32[3, 3, 3, 2] = random(1)
    const w: float32[4, 3, 3, 2] = random(2)
    a = CONV_2D(x, v, padding=SAME)
    b = CONV_2D(x, w, padding=SAME, fused_activation_function=RELU)
    c = CONV_2D(x, w, padding=VALID)
    rows = RESHAPE(x, [25, 2])
    computed = FULLY_CONNECTED(rows, rows)
    output a, b, c, computed)");
  const auto samples = samples_for(module, 5);
  const NamedArrays whole = with_hessians(module, samples).averages;
  EXPECT_EQ(whole.at("hessian/a").data.data(), whole.at("hessian/b").data.data());
  EXPECT_FALSE(is_near(whole.at("hessian/c"), whole.at("hessian/a"), 0.1));
  EXPECT_FALSE(whole.contains("hessian/computed"));

  Statistics merged = with_hessians(module, std::span(samples).last(2));
  merged.merge(Statistics::from_arrays(with_hessians(module, std::span(samples).first(3)).to_arrays()));
  for (const auto& [name, array] : whole) EXPECT_TRUE(is_near(merged.averages.at(name), array)) << name;
}

// The matrix min(i, j) + 1 has a factor of ones, whose inverse takes differences.
TEST(Cholesky, FactorsAndSolvesAcrossBlocks) {
  constexpr int kSize = 2 * Cholesky::kBlock + 7;
  std::vector<float> matrix, squares;
  for (int i = 0; i < kSize * kSize; ++i)
    matrix.push_back(static_cast<float>(std::min(i / kSize, i % kSize) + 1));
  for (int i = 1; i <= kSize; ++i) squares.push_back(static_cast<float>(i * i));
  Cholesky cholesky(matrix, kSize);
  while (!cholesky.is_complete()) ASSERT_TRUE(cholesky.advance());
  cholesky.solve({squares.data(), kSize, 1});
  for (int i = 0; i < kSize; ++i) {
    for (int j = 0; j <= i; ++j) ASSERT_EQ(cholesky.factor()(i, j), 1);
    ASSERT_EQ(squares[i], 2 * i + 1);
  }
  EXPECT_FALSE(Cholesky({1, 0, 2, 1}, 2).advance());
}

}  // namespace
}  // namespace circlet
