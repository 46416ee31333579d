#include "ir/evaluator.h"

#include "harness/models.h"

namespace circlet {
namespace {

using Sums = Evaluator<int>;

// Result i is the sum of the operands, plus `step`, plus i.
Sums::Handler adding(int step, int* calls = nullptr) {
  return [=](const Node& node, const std::vector<const int*>& operands) {
    if (calls) ++*calls;
    int sum = step;
    for (const int* operand : operands) sum += operand ? *operand : 0;
    std::vector<int> results;
    while (results.size() < node.results().size()) results.push_back(sum++);
    return results;
  };
}

class EvaluatorTest : public testing::Test {
 protected:
  Value& value(std::string_view name) { return *module_.main().find(name); }

  Module module_ = parse_text(R"(
    input x: int32[]
    a: int32[], b: int32[] = "Pair"(x, _)
    y: int32[] = ADD(a, b)
    output y)");
  Sums::Values values_;
};

TEST_F(EvaluatorTest, PrefersTheUniversalHandlerThenTheTableThenTheDefault) {
  const Sums::Handlers handlers{.table = {{Code::ADD, adding(100)}}, .fallback = adding(10)};
  EXPECT_EQ(Sums(handlers, values_).evaluate(value("y")), 10 + 11 + 100);
  values_.clear();
  EXPECT_EQ(Sums({handlers.table, handlers.fallback, adding(1)}, values_).evaluate(value("y")), 1 + 2 + 1);
}

TEST_F(EvaluatorTest, WithoutAHandlerResultsAreUnknownAndOperandsUnvisited) {
  EXPECT_EQ(Sums({.table = {{Code::ADD, adding(5)}}}, values_).evaluate(value("y")), 5);
  EXPECT_FALSE(values_.contains(&value("x")));
}

TEST_F(EvaluatorTest, RunsANodeOnceAndReusesTheCallersMap) {
  int calls = 0;
  Sums({.universal = adding(1, &calls)}, values_).evaluate(value("y"));
  Sums({.universal = adding(1, &calls)}, values_).evaluate(value("b"));
  EXPECT_EQ(calls, 2);
}

TEST_F(EvaluatorTest, KeepsEitherPrefilledResultAndComputesTheOther) {
  values_ = {{&value("a"), 50}};
  EXPECT_EQ(Sums({.universal = adding(0)}, values_).evaluate(value("y")), 50 + 1);
  values_ = {{&value("b"), 70}};
  EXPECT_EQ(Sums({.universal = adding(0)}, values_).evaluate(value("y")), 0 + 70);
}

TEST_F(EvaluatorTest, ReportsTooFewResultsAndCycles) {
  const auto one_result = [](const Node&, const auto&) { return std::vector{1}; };
  EXPECT_THAT([&] { Sums({.universal = one_result}, values_).evaluate(value("y")); },
              FailsWith("1 results were computed for 2"));
  value("a").producer()->set_operand(1, &value("y"));
  EXPECT_THAT([&] { Sums({.universal = adding(0)}, values_).evaluate(value("y")); },
              FailsWith("depends on its own result"));
}

TEST_F(EvaluatorTest, DepthIsNotLimitedByTheCallStack) {
  Value* last = &value("x");
  for (int i = 0; i < 200'000; ++i)
    last = &module_.main().add_node(Code::NEG, {last}, {&module_.main().add_value("", {})}).result();
  EXPECT_EQ(Sums({.universal = adding(1)}, values_).evaluate(*last), 200'000);
}

}  // namespace
}  // namespace circlet
