#include "harness/models.h"
#include "ir/builder.h"
#include "ir/inference.h"
#include "ir/region.h"
#include "ir/summary.h"
#include "ir/verifier.h"

namespace circlet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kDiamond = R"(
  input x: float32[2]
  a = RELU(x)
  b = MUL(a, a)
  c = ADD(a, b)
  output c, a)";

TEST(Graph, ReplacingUsesMovesOperandsAndOutputs) {
  Module module = parse_text(kDiamond);
  Graph& graph = module.main();
  Value& a = *graph.find("a");
  EXPECT_EQ(a.uses().size(), 3);
  graph.replace_all_uses(a, *graph.find("x"));
  EXPECT_EQ(a.uses().size(), 0);
  EXPECT_FALSE(a.is_output());
  EXPECT_THAT(print_view(module), HasSubstr("MUL(x, x)\nc: float32[2] = ADD(x, b)\noutput c, x"));
}

TEST(Graph, ACopyIsIndependentKeepsIdsAndSharesData) {
  const Module original = parse_text("input x: float32[2] const w = [1.0, 2] y = ADD(x, w) output y");
  Module copy = original;
  EXPECT_EQ(copy.main().find("y")->id(), original.main().find("y")->id());
  EXPECT_EQ(copy.main().find("w")->data->data(), original.main().find("w")->data->data());
  copy.main().erase(copy.main().nodes().front());
  EXPECT_TRUE(copy.main().erase_if_unused(*copy.main().find("w")));
  EXPECT_EQ(original.main().find("w")->uses().size(), 1);
}

TEST(Graph, TransposeConvHasNamedOperandsAndOptions) {
  const Module module = parse_text(R"(
    input x: float32[1, 2, 2, 3]
    const size = [1, 4, 6, 5]
    const w: float32[5, 3, 3, 3] = 0
    y = TRANSPOSE_CONV(size, w, x, stride_h=2, stride_w=3, fused_activation_function=RELU6)
    output y)");
  const Node& node = module.main().nodes().front();
  EXPECT_EQ(node.operand("input")->name, "x");
  EXPECT_EQ(node.operand("filter")->name, "w");
  EXPECT_EQ(node.operand("bias"), nullptr);
  EXPECT_EQ(node.options.choice<Padding>("padding"), Padding::SAME);
  EXPECT_EQ(node.activation(), Activation::RELU6);
  EXPECT_EQ(node.result().shape(), (Shape{1, 4, 6, 5}));
}

TEST(Graph, RepeatedAndEmptyNamesBecomeUniqueAndOutputsKeepTheirs) {
  Module module = parse_text(kDiamond);
  module.main().find("b")->name = "c";
  module.main().find("x")->name = "";
  EXPECT_THAT(unique_names(module.main()), ElementsAre("tensor_0", "a", "c_2", "c"));
}

TEST(Builder, InfersTypesAndLeavesNothingBehindOnFailure) {
  Graph graph;
  Builder build(graph);
  Value* x = &graph.add_input("x", {Element::FLOAT32, {kDynamic, 3}});
  EXPECT_EQ(build.transpose(x, {1, 0})->shape(), (Shape{3, kDynamic}));
  Value* wrong = build.constant(tensor("float32[2] = 0"));
  EXPECT_THAT([&] { build.add(Code::ADD, {x, wrong}); }, FailsWith("cannot be broadcast"));
  EXPECT_EQ(graph.nodes().size(), 1);
}

TEST(Inference, FillsInDynamicSizesAndFollowsANewInputSize) {
  Module module =
      parse_text("input x: float32[2, 3] a: float32[*] = RELU(x) b: float32[?, 3] = ADD(a, a) output b");
  infer_shapes(module.main());
  EXPECT_EQ(module.main().find("b")->shape(), (Shape{2, 3}));
  module.main().find("x")->type.shape = {kDynamic, 3};
  infer_shapes(module.main(), /*replace=*/true);
  EXPECT_EQ(module.main().find("b")->shape(), (Shape{kDynamic, 3}));
}

TEST(Verifier, RefusesWhatOtherCodeCouldNotSurvive) {
  const auto parsing = [](std::string text) { return [=] { parse_text(text); }; };
  EXPECT_THAT(parsing("input x: int8[2]{scale=[1, 2, 3]}"), FailsWith("3 scales for the 2 channels"));
  EXPECT_THAT(parsing("input x: bool[] y: bool[] = WHILE(x, cond_subgraph_index=4)"),
              FailsWith("subgraph 4, which does not exist"));
  EXPECT_THAT(parsing("input x: bool[] y: bool[] = WHILE(x)"), FailsWith("calls itself"));
  EXPECT_THAT(parsing("input x: bool[] signature \"s\" {inputs={a=1}}"), FailsWith("names no input"));

  Module module = parse_text(kDiamond);
  module.main().find("b")->producer()->set_operand(0, module.main().find("c"));
  EXPECT_THAT([&] { verify(module); }, FailsWith("operator 1 (MUL \"b\") reads \"c\" before it is computed"));
}

TEST(Extract, CutsBetweenNamedTensorsAndKeepsAnOmittedBias) {
  const Module module = parse_text(R"(
    input x: float32[1, 4]
    t = TANH(x)
    const w: float32[2, 4] = 1
    f = FULLY_CONNECTED(t, w, _)
    y = RELU(f)
    output y)");
  const Module part = extract(module, {"t"}, {"f"});
  EXPECT_EQ(
      print_view(part, 0),
      print_view(
          parse_text(
              "input t: float32[1, 4] const w: float32[2, 4] = 1 f = FULLY_CONNECTED(t, w, _) output f"),
          0));
  EXPECT_EQ(extract(module, {}, {"t"}).main().inputs().at(0)->name, "x");
  EXPECT_THAT([&] { extract(module, {"f"}, {"t"}); }, FailsWith("do not depend on \"f\""));
  EXPECT_THAT([&] { extract(module, {"nope"}, {}); }, FailsWith("no tensor \"nope\""));
}

TEST(Extract, DropsSubgraphsThatAreNoLongerCalled) {
  const Module module = parse_text(R"(
    graph "main" input p: bool[]
    a: bool[] = IF(p, p, then_subgraph_index=1, else_subgraph_index=1)
    b: bool[] = IF(a, a, then_subgraph_index=2, else_subgraph_index=2)
    output b
    graph "first" input q: bool[] output q
    graph "second" input r: bool[] output r)");
  const Module part = extract(module, {"a"}, {});
  ASSERT_EQ(part.graphs.size(), 2);
  EXPECT_EQ(part.graphs[1].name, "second");
  EXPECT_THAT(part.main().nodes().front().options.subgraphs(), ElementsAre(1, 1));
}

TEST(Summary, CountsWeightsWorkAndPeakMemory) {
  const Summary summary = summarize(parse_text(R"(
    input x: float32[?, 4, 4, 2]
    const w: float32[3, 3, 3, 2] = 1
    a = CONV_2D(x, w, _)
    b = RELU(a)
    c = RELU(b)
    output c)"));
  EXPECT_THAT(summary.operator_counts, ElementsAre(std::pair("CONV_2D", 1), std::pair("RELU", 2)));
  EXPECT_EQ(summary.weight_bytes, 54 * 4);
  EXPECT_EQ(summary.multiply_adds, 4 * 4 * 54);
  EXPECT_EQ(summary.peak_activation_bytes, 2 * 48 * 4);
}

}  // namespace
}  // namespace circlet
