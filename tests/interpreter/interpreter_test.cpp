#include "interpreter/interpreter.h"

#include "harness/models.h"
#include "interpreter/folding.h"

namespace circlet {
namespace {

using testing::ElementsAre;

std::vector<Tensor> one(const char* text) { return {tensor(text)}; }

TEST(Interpreter, PlansAgainForOtherSizes) {
  const Module module =
      parse_text("input x: float32[?, 2] y = FULLY_CONNECTED(x, [[1.0, 10]]) z = RESHAPE(y, [-1]) output z");
  Interpreter interpreter(module);
  EXPECT_TRUE(is_near(interpreter.run(one("[[1.0, 2]]")), one("[21.0]")));
  EXPECT_TRUE(is_near(interpreter.run(one("[[1.0, 2], [3, 4]]")), one("[21.0, 43]")));
  EXPECT_TRUE(is_near(interpreter.run(one("float32[0, 2] = []")), one("float32[0] = []")));
  EXPECT_TRUE(is_near(interpreter.run(one("[[5.0, 6]]")), one("[65.0]")));
}

TEST(Interpreter, FollowsShapesThatDependOnData) {
  const Module module = parse_text(R"(
    input x: float32[4]
    positive = GREATER(x, 0)
    places = WHERE(positive)
    kept = GATHER_ND(x, places)
    y = MUL(kept, 2)
    output y)");
  Interpreter interpreter(module);
  EXPECT_TRUE(is_near(interpreter.run(one("[1.0, -2, 3, -4]")), one("[2.0, 6]")));
  EXPECT_TRUE(is_near(interpreter.run(one("[0.0, 0, 0, 0]")), one("float32[0] = []")));
  EXPECT_TRUE(is_near(interpreter.run(one("[1.0, 2, 3, 4]")), one("[2.0, 4, 6, 8]")));
}

TEST(Interpreter, KeepsStateUntilItIsResetAndLeavesTheModelAlone) {
  // h ← x + h, from a constant that the operator updates in place.
  const Module module =
      parse_text("input x: float32[1, 1] const h = [[100.0]] y = RNN(x, [[1.0]], [[1.0]], _, h) output y");
  Interpreter interpreter(module);
  EXPECT_TRUE(is_near(interpreter.run(one("[[1.0]]")), one("[[101.0]]")));
  EXPECT_TRUE(is_near(interpreter.run(one("[[2.0]]")), one("[[103.0]]")));
  interpreter.reset_state();
  EXPECT_TRUE(is_near(interpreter.run(one("[[2.0]]")), one("[[102.0]]")));
  EXPECT_THAT(module.main().find("h")->constant().reals(), ElementsAre(100));
}

TEST(Interpreter, NamesWhatCannotRunBeforeAnyWork) {
  const Module module = parse_text(R"(
    input go: bool[]
    a: float32[1] = "Mine"(go)
    b: float32[1] = IF(go, a, then_subgraph_index=1, else_subgraph_index=1)
    output b
    graph "branch" input x: float32[1] y = RELU(x) z: float32[1] = BCQ_GATHER(y) output z)");
  EXPECT_THAT([&] { Interpreter{module}; },
              FailsWith(R"(operator 0 (CUSTOM(Mine) "a"), operator 1 (BCQ_GATHER "z") in subgraph 1)"));
}

TEST(Interpreter, RefusesInputsThatDoNotFit) {
  const Module module = parse_text("input picture: float32[1, 2] output picture");
  EXPECT_THAT([&] { run(module); }, FailsWith("takes 1 inputs, but got 0"));
  EXPECT_THAT([&] { run(module, one("[[1.0, 2, 3]]")); },
              FailsWith(R"("picture" takes float32[1, 2], but got float32[1, 3])"));
  EXPECT_THAT([&] { run(module, one("[[1, 2]]")); }, FailsWith("but got int32[1, 2]"));
}

TEST(Interpreter, GoesOnAfterAFailedRun) {
  const Module module = parse_text("input i: int32[1] y = GATHER([5.0, 6], i) output y");
  Interpreter interpreter(module);
  EXPECT_THAT([&] { interpreter.run(one("[2]")); }, FailsWith(R"(operator 0 (GATHER "y"): the index 2)"));
  EXPECT_TRUE(is_near(interpreter.run(one("[1]")), one("[6.0]")));
}

TEST(Interpreter, StopsLoopsThatOnlyTogetherPassTheLimit) {
  const Module module = parse_text(R"(
    y: int32[] = WHILE(0, cond_subgraph_index=1, body_subgraph_index=2) output y
    graph "cond" input i: int32[] go = LESS(i, 2000) output go
    graph "outer" input i: int32[] j: int32[] = WHILE(0, cond_subgraph_index=1, body_subgraph_index=3) next = ADD(i, 1) output next
    graph "inner" input i: int32[] next = ADD(i, 1) output next)");
  EXPECT_THAT([&] { run(module); }, FailsWith("has not ended after 1000000 turns"));
}

TEST(Interpreter, ShowsAnObserverTheTensorsOfEachTurn) {
  struct Log : ExecutionObserver {
    bool wants_tensor(const Value& value) const override { return value.name == "next"; }
    void tensor_written(const Value& /*value*/, const Slot& slot) override { seen.push_back(slot.integer()); }
    std::vector<int64_t> seen;
  } log;
  const Module module = parse_text(R"(
    y: int32[] = WHILE(1, cond_subgraph_index=1, body_subgraph_index=2) output y
    graph "cond" input i: int32[] go = LESS(i, 5) output go
    graph "body" input i: int32[] next = MUL(i, 2) output next)");
  Interpreter(module, {&log}).run({});
  EXPECT_THAT(log.seen, ElementsAre(2, 4, 8));
}

TEST(Interpreter, RunsARegionFromSuppliedTensors) {
  const Module module =
      parse_text(R"(input x: float32[1] a: float32[1] = "Mine"(x) b = ADD(a, 1) c = MUL(b, 2) output c)");
  const Region region{0, {module.main().find("a")}, {module.main().find("b")}};
  EXPECT_TRUE(is_near(Interpreter(module, region).run(one("[3.0]")), one("[4.0]")));
}

TEST(ConstantFolder, FoldsWhatIsTheSameInEveryRun) {
  const Module module = parse_text(R"(
    input x: float32[2, 3]
    sizes = SHAPE(x)
    count = REDUCE_PROD(sizes, 0)
    y = RELU(x))");
  ConstantFolder folder;
  EXPECT_EQ(folder.value_of(*module.main().find("count")), Tensor::scalar(6));
  EXPECT_FALSE(folder.value_of(*module.main().find("y")));
}

}  // namespace
}  // namespace circlet
