#include "formats/model_file.h"
#include "harness/models.h"

namespace circlet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

auto parsing(std::string text) {
  return [text] { parse_text(text); };
}

TEST(Text, AFiveLineModelRuns) {
  const Tensor y = evaluate(R"(
    input x: float32[1, 4]
    const w = [[1.0, 0, 0, 2], [0, -1, 3, 0]]
    y = FULLY_CONNECTED(x, w, [0.5, -9], fused_activation_function=RELU)
    z = MUL(y, 2)
    output z)",
                            {tensor("float32[1, 4] = [1, 2, 3, 4]")});
  EXPECT_TRUE(is_near(y, tensor("float32[1, 2] = [19, 0]")));
}

TEST(Text, LineEndsCaseCommentsAndAByteOrderMarkChangeNothing) {
  const std::string clean =
      print_text(parse_text("input x: float32[2]\ny = ADD(x, 1, fused_activation_function=RELU)\noutput y"));
  EXPECT_EQ(print_text(parse_text("\xEF\xBB\xBF# é\r\n\r\nINPUT x :\tFloat32[ 2, ] "
                                  "\r\ny=add(x,1,Fused_Activation_Function=relu) # z\rOutput y\r\n")),
            clean);
}

TEST(Text, KeywordsAndAnyBytesMayBeNames) {
  const Module module = parse_text(
      R"(input input: float32[1] output = NEG(input) "_" = NEG(output) "a\"\xff\n" = NEG("_") output output, "a\"\xff\n")");
  const Module again = parse_text(print_text(module));
  EXPECT_EQ(again.main().inputs()[0]->name, "input");
  EXPECT_EQ(again.main().outputs()[0]->name, "output");
  EXPECT_EQ(again.main().outputs()[1]->name, "a\"\xff\n");
  EXPECT_EQ(again.main().outputs()[1]->producer()->operand(0)->name, "_");
}

TEST(Text, ErrorsGiveLineAndColumn) {
  EXPECT_THAT(parsing("input x: float32[1]\ny = RELU(z)"), FailsWith("2:10: \"z\" is not defined"));
  EXPECT_THAT(parsing("input x: float33[1]"), FailsWith("1:10: expected a type"));
  EXPECT_THAT(parsing("input x: float32[1]\n y = RELUU(x)"), FailsWith("2:6: expected an operator"));
  EXPECT_THAT(parsing("input x: float32[1]\ny = SOFTMAX(x, beat=1)"),
              FailsWith("2:16: there is no option \"beat\"; this operator has beta"));
  EXPECT_THAT(parsing("const c: int8[2] = [1, 300]"), FailsWith("1:24: expected a value that fits int8"));
  EXPECT_THAT(parsing("const c: int8[3] = [1, 2]"),
              FailsWith("1:20: int8[3] needs 3 values, but there are 2"));
  EXPECT_THAT(parsing("input x: float32[2]\ny = ADD(x, [1, 2, 3])"),
              FailsWith("2:5: ADD: the shapes [2] and [3]"));
  EXPECT_THAT(parsing("input x: float32[1]\nx = NEG(x)"), FailsWith("2:1: \"x\" is already defined"));
  EXPECT_THAT(parsing("description \"open"), FailsWith("1:13: the string has no closing quote"));
  EXPECT_THAT(parsing("circlet 2"), FailsWith("version 2 of the text format"));
  EXPECT_THAT(parsing("const c = " + std::string(100, '[')), FailsWith("nested past the limit"));
  EXPECT_THAT(parsing("const c: float32[65536, 65536] = 0"), FailsWith("past the limit"));
}

TEST(Text, DataHasTheBytesOfItsType) {
  EXPECT_THAT(tensor("int4[3] = [-8, 7, -1]").data.span(), ElementsAre(0x78, 0x0f));
  EXPECT_THAT(tensor("float16[2] = [1, -2]").data.span(), ElementsAre(0x00, 0x3c, 0x00, 0xc0));
  EXPECT_THAT(tensor("bfloat16[1] = 1").data.span(), ElementsAre(0x80, 0x3f));
  EXPECT_THAT(tensor("string[1] = [\"ab\"]").data.span(),
              ElementsAre(1, 0, 0, 0, 12, 0, 0, 0, 14, 0, 0, 0, 'a', 'b'));
  EXPECT_THAT(tensor("int16[3] = -2").integers(), ElementsAre(-2, -2, -2));
  EXPECT_THAT(tensor("float32[64] = random(3, 2, 5)").reals(),
              testing::Each(testing::AllOf(testing::Ge(2), testing::Lt(5))));
}

TEST(Text, EveryFloatSurvives) {
  for (const char* text :
       {"float32[5] = [-0.0, 1e-45, 3.4028235e38, -inf, 0.1]", "float32[1] = hex\"0100c07f\"",
        "float64[2] = [0.1, 1e300]", "float16[2] = [6e-8, 65504]", "bool[2] = hex\"0002\"",
        "float32[2000] = random(1)"}) {
    const Module module = parse_text(formatted("const c: {}", text));
    EXPECT_EQ(parse_text(print_text(module)).main().find("c")->constant(), tensor(text)) << text;
  }
}

TEST(Text, AnEmptyGraphIsKept) {
  EXPECT_EQ(parse_text(print_text(parse_text("graph \"\""))).graphs.size(), 1);
}

TEST(Text, AViewElidesLargeConstantsAndCanTakeThemBack) {
  const Module module =
      parse_text("const big: float32[100] = random(1) const small = [1, 2] output big, small");
  const std::string view = print_view(module);
  EXPECT_THAT(view, HasSubstr("const big: float32[100] = elided("));
  EXPECT_THAT(view, HasSubstr("const small: int32[2] = [1, 2]"));
  EXPECT_NE(
      view,
      print_view(parse_text("const big: float32[100] = random(2) const small = [1, 2] output big, small")));
  EXPECT_EQ(print_text(parse_text(view, &module)), print_text(module));
  EXPECT_THAT(parsing(view), FailsWith("leaves out the data"));
}

}  // namespace
}  // namespace circlet
