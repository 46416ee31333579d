// Files on which other tools have failed. circle_test.cpp has those that concern the container itself.
#include "formats/circle/circle.h"
#include "formats/model_file.h"
#include "harness/models.h"
#include "ir/region.h"

namespace circlet {
namespace {

Module saved(const Module& module) { return read_model(write_model(module, Format::kCircle)); }

TEST(FieldReport, CuttingOutALayerKeepsItsBiasOmitted) {
  const Module module = parse_text(R"(
    input x: float32[1, 4]
    t = TANH(x)
    y = FULLY_CONNECTED(t, [[1.0, 2, 3, 4], [0, 0, 0, -1]], _)
    output y)");
  const Module cut = saved(extract(saved(module), {"t"}, {"y"}));
  ASSERT_EQ(cut.operator_count(), 1);
  EXPECT_THAT(cut.main().nodes().front().operands(),
              testing::ElementsAre(testing::NotNull(), testing::NotNull(), nullptr));
  EXPECT_TRUE(is_near(run(cut, {tensor("[[1.0, 1, 1, 1]]")})[0], tensor("[[10.0, -1]]")));
}

TEST(FieldReport, AnEditedModelHasTheSizesOfAReshapeAsAnOperand) {
  const Module module = parse_text("input x: float32[2, 3] y = RESHAPE(x, new_shape=[-1, 2]) output y");
  EXPECT_EQ(saved(module).main().nodes().front().operand(1), nullptr);
  EXPECT_EQ(saved(extract(module, {}, {})).main().nodes().front().operand(1)->constant(), tensor("[-1, 2]"));
}

TEST(FieldReport, ATransposedConvolutionMayHaveADynamicBatchAndAComputedShape) {
  const Module module = saved(parse_text(R"(
    input x: float32[?, 1, 1, 1]
    const w: float32[1, 1, 2, 1] = [1, 10]
    sizes = SHAPE(x)
    batch = SLICE(sizes, [0], [1])
    wanted = CONCATENATION(batch, [1, 2, 1])
    y = TRANSPOSE_CONV(wanted, w, x, padding=VALID)
    output y)"));
  EXPECT_EQ(module.main().outputs()[0]->shape(), (Shape{kDynamic, 1, 2, 1}));
  EXPECT_TRUE(is_near(run(module, {tensor("float32[2, 1, 1, 1] = [1, 2]")})[0],
                      tensor("float32[2, 1, 2, 1] = [1, 10, 2, 20]")));
}

TEST(FieldReport, AnEmptyConstantNeedsNoData) {
  const Module module =
      saved(parse_text("input x: float32[1, 0, 1] tensor c: float32[1, 0, 1] y = ADD(x, c) output y"));
  EXPECT_EQ(run(module, random_inputs(module))[0].shape(), (Shape{1, 0, 1}));
}

TEST(FieldReport, AnEmptyConstantMayHaveADynamicSignature) {
  const Module module =
      saved(parse_text("tensor c: float32[?, 2]{stored_shape=[0, 2]} y = SUM(c, 0) output y"));
  EXPECT_TRUE(is_near(run(module)[0], tensor("[0.0, 0]")));
}

TEST(FieldReport, BuffersOutsideTheFlatBufferGiveTheSameResults) {
  const Module module = parse_text(
      "input x: float32[1, 64] const w: float32[32, 64] = random(1) y = FULLY_CONNECTED(x, w) output y");
  const Module outside = read_model(concatenate(write_circle(module, /*flatbuffer_limit=*/0)));
  EXPECT_EQ(run(outside, random_inputs(module)), run(module, random_inputs(module)));
}

}  // namespace
}  // namespace circlet
