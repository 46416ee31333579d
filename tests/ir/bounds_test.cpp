#include "ir/bounds.h"

#include "harness/models.h"
#include "ir/inference.h"
#include "support/text.h"

namespace circlet {
namespace {

const std::string kSizes = R"(
  input x: float32[?, 8, 6]
  input n: int32[1]
  sizes = SHAPE(x)
  batch = SLICE(sizes, [0], [1])
  rows = GATHER(sizes, [1])
)";

std::string bounds_in(const std::string& text) {
  return join(bounds_of(*parse_text(kSizes + text).main().find("y")), " ",
              [](const Bound& bound) { return formatted("{}..{}", bound.min, bound.max); });
}

std::string shape_in(const std::string& text) {
  return to_string(parse_text(kSizes + text).main().find("y")->shape());
}

TEST(Bounds, FollowElementsThroughMovers) {
  EXPECT_EQ(bounds_in("y = REVERSE_V2(sizes, [0])"), "6..6 8..8 0..2147483647");
  EXPECT_EQ(bounds_in("y = CONCATENATION([-5], rows)"), "-5..-5 8..8");
  EXPECT_EQ(bounds_in("y = PAD(rows, [[1, 0]])"), "0..0 8..8");
  EXPECT_EQ(bounds_in("a, y, c = UNPACK(sizes, num=3)"), "8..8");
  EXPECT_EQ(bounds_in("y = GATHER(sizes, n)"), "-2147483648..2147483647");
}

TEST(Bounds, FollowArithmetic) {
  EXPECT_EQ(bounds_in("y = MINIMUM(n, rows)"), "-2147483648..8");
  EXPECT_EQ(bounds_in("y = REDUCE_MIN(sizes, [0])"), "0..6");
  EXPECT_EQ(bounds_in("m = MINIMUM(batch, [3]) y = MUL(m, [-2])"), "-6..0");
  EXPECT_EQ(bounds_in("m = MINIMUM(batch, [3]) y = SUB(rows, m)"), "5..8");
  EXPECT_EQ(bounds_in("y = FLOOR_DIV(sizes, 4)"), "0..536870911 2..2 1..1");
  EXPECT_EQ(bounds_in("y = EQUAL(sizes, [-1, 8, 7])"), "0..0 1..1 0..0");
}

TEST(Bounds, AllowForWrappingAndActivations) {
  EXPECT_EQ(bounds_in("y = ADD(batch, [1])"), "-2147483648..2147483647");
  EXPECT_EQ(bounds_in("y: int8[3] = CAST(sizes)"), "-128..127 8..8 6..6");
  EXPECT_EQ(bounds_in("y = ADD(rows, [1], fused_activation_function=RELU6)"), "-2147483648..2147483647");
  EXPECT_EQ(bounds_in("y = RELU(x)"), "");
}

TEST(Bounds, SettleTheSizesThatAreCertain) {
  EXPECT_EQ(shape_in("s = CONCATENATION(batch, rows, [2, 3]) y = RESHAPE(x, s)"), "[?, 8, 2, 3]");
  EXPECT_EQ(shape_in("s = CONCATENATION(n, rows) y = FILL(s, 1.0)"), "[?, 8]");
  EXPECT_EQ(shape_in("y = RANGE([0], rows, [2])"), "[4]");
  EXPECT_EQ(shape_in("least = MAXIMUM(n, [9]) k = MINIMUM(least, [2]) y, at = TOPK_V2(x, k)"), "[?, 8, 2]");
  // How PyTorch exports expand().
  EXPECT_EQ(
      shape_in("open = EQUAL(sizes, -1) s = SELECT_V2(open, [1, 1, 1], sizes) y = BROADCAST_TO(0.5, s)"),
      "[?, 8, 6]");
}

TEST(Bounds, SettleWhatAReshapeLeavesOpenOnlyIfTheUnknownSizesCancel) {
  EXPECT_EQ(shape_in("s = CONCATENATION(batch, [-1, 4]) y = RESHAPE(x, s)"), "[?, 12, 4]");
  EXPECT_EQ(shape_in("s = CONCATENATION(n, [-1, 4]) y = RESHAPE(x, s)"), "[?, ?, 4]");
  EXPECT_EQ(shape_in("s = CONCATENATION(batch, batch, [-1]) y = RESHAPE(x, s)"), "[?, ?, ?]");
}

TEST(Bounds, TightenOnceAnInputIsStatic) {
  Module module = parse_text(kSizes + "s = CONCATENATION(rows, batch) y = FILL(s, 1.0)");
  module.main().find("x")->type.shape[0] = 5;
  infer_shapes(module.main());
  EXPECT_EQ(module.main().find("y")->shape(), (Shape{8, 5}));
}

}  // namespace
}  // namespace circlet
