#include "harness/models.h"

namespace circlet {
namespace {

using testing::ElementsAre;

TEST(Shape, BroadcastsLikeNumPyWithDynamicSizes) {
  EXPECT_EQ(broadcast({3, 1, kDynamic, kDynamic}, {0, 1, 5}), (Shape{3, 0, kDynamic, 5}));
  EXPECT_THROW(broadcast({2}, {3}), Error);
  EXPECT_THROW((Shape{2, 3})[2], Error);
  EXPECT_EQ((Shape{2, 3})[-2], 2);
}

TEST(Tensor, DequantizesPerChannelWithOneZeroPointForAll) {
  EXPECT_THAT(tensor("uint8[2, 2]{scale=[1, 2], zero_point=1, axis=1} = [1, 2, 3, 4]").reals(),
              ElementsAre(0, 2, 2, 6));
}

TEST(Tensor, DequantizesBlocks) {
  EXPECT_THAT(
      tensor("int4[1, 4]{block_size=2, block_scales=s: float16[1, 2] = [0.5, 2]} = [1, -8, 7, 3]").reals(),
      ElementsAre(0.5, -4, 14, 6));
}

TEST(Tensor, DecodesGgmlNibblesInHalves) {
  // Scale 2.0; byte 0 holds value 0 (code 9) and value 16 (code 3); the rest are code 8, which is zero.
  const std::vector<float> reals =
      tensor("ggml_q4_0[32] = hex\"004039" + std::string(30, '8') + "\"").reals();
  EXPECT_EQ(reals[0], 2);
  EXPECT_EQ(reals[1], 0);
  EXPECT_EQ(reals[16], -10);
}

TEST(Tensor, RoundsHalvesAwayFromZeroAndSaturates) {
  const Type type{Element::INT8, {5}, {{0.5}, {1}}};
  EXPECT_THAT(Tensor::from_reals(type, std::vector<float>{0.25, -0.25, 1e9, -INFINITY, NAN}).integers(),
              ElementsAre(2, 0, 127, -128, 1));
}

TEST(Tensor, DensifiesBlocksInAnyTraversalOrder) {
  EXPECT_THAT(tensor("int8[2, 4]{traversal_order=[0, 1, 2], block_map=[1], levels=[2, [[0, 1, 2], [1, 0]], "
                     "2]} = [1, 2, 3, 4]")
                  .integers(),
              ElementsAre(0, 0, 1, 2, 3, 4, 0, 0));
  EXPECT_THAT(
      tensor("int8[2, 3]{traversal_order=[1, 0], levels=[3, [[0, 1, 1, 2], [1, 0]]]} = [7, 8]").integers(),
      ElementsAre(0, 0, 8, 7, 0, 0));
}

TEST(Tensor, RefusesSparseIndicesOutOfRange) {
  EXPECT_THAT([] { tensor("int8[2]{traversal_order=[0], levels=[[[0, 1], [2]]]} = [1]"); },
              FailsWith("index out of range"));
  EXPECT_THAT([] { tensor("int8[2]{traversal_order=[0], levels=[[[0, 2], [0, 1]]]} = [1]"); },
              FailsWith("more values than are stored"));
}

}  // namespace
}  // namespace circlet
