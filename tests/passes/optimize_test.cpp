// What the optimiser does around its rules: the checks, the report, origins, and faulty input.
#include "formats/model_file.h"
#include "ir/summary.h"
#include "passes/golden.h"

namespace circlet {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using Verdict = OptimizationReport::Verdict;

const char* const kBlock = R"(
  input x: float32[1, 2]
  dense = FULLY_CONNECTED(x, [[1, 2], [3, 4]], [1, 2])
  scaled = MUL(dense, [2, 3])
  shifted = ADD(scaled, [1, -1])
  active = RELU(shifted)
  size = ABS(x)
  doubled = ADD(size, size)
  capped = RELU6(doubled)
  y = SUB(active, capped)
  output y)";

Rule replacing(std::string_view name, const char* pattern, Code code) {
  return {name, pattern,
          [code](const Match& m, Builder& build) -> Rewrite { return build.add(code, {m["x"]}); }};
}

std::vector<std::string> sources_of(const Module& module, std::string_view tensor) {
  std::vector<std::string> names;
  for (const int origin : module.main().find(tensor)->producer()->origins)
    names.push_back(module.sources[origin]);
  return names;
}

Bytes metadata(const Module& module, std::string_view name) {
  const auto found = std::ranges::find(module.metadata, name, &Metadata::name);
  return found == module.metadata.end() ? Bytes() : found->data;
}

Module reopened(const Module& module) { return read_model(write_model(module, Format::kCircle)); }

TEST(Check, NamesAWrongRuleAndItsOperator) {
  OptimizeSettings settings{.level = 1, .rules = {replacing("abs_is_relu", "ABS(x)", Code::RELU)}};
  EXPECT_THAT([&] { optimize(parse_text(kBlock), settings); },
              FailsWith("the rule abs_is_relu would change the result of operator 4 (ABS \"size\")"));
  settings.verify = false;
  EXPECT_EQ(optimize(parse_text(kBlock), settings).report.verdict, Verdict::kSkipped);
}

TEST(Check, BisectsToAWrongRuleThatHasNoCheckOfItsOwn) {
  Rule wrong = replacing("abs_is_relu", "ABS(x)", Code::RELU);
  wrong.needs_check = false;
  const auto run = [&] { optimize(parse_text(kBlock), {.level = 1, .rules = {wrong}}); };
  EXPECT_THAT(
      run, FailsWith("the rule abs_is_relu would change the result of the model: the output \"y\" differs"));
}

TEST(Check, CatchesAWrongRuleBetweenOperatorsThatCannotRun) {
  const Module module = parse_text(R"(
    input x: float32[8]
    a: float32[8] = "Unknown"(x)
    b = ABS(a)
    y: float32[8] = "Unknown"(b)
    output y)");
  EXPECT_THAT([&] { optimize(module, {.rules = {replacing("wrong", "ABS(x)", Code::NEG)}}); },
              FailsWith("the rule wrong"));
}

TEST(Check, DoesNotPassBecauseTheModelGivesNaN) {
  const Module module =
      parse_text("input x: float32[8] a = LOG(x) b = LOG(a) c = SQRT(b) y = DIV(c, 0) output y");
  EXPECT_THAT([&] { optimize(module, {.rules = {replacing("wrong", "SQRT(x)", Code::ABS)}}); },
              FailsWith("the rule wrong"));
}

TEST(Check, SaysWhatItCouldNotRun) {
  const Module module = parse_text(R"(input x: float32[8] y: float32[8] = "Unknown"(x) output y)");
  const OptimizationReport report =
      optimize(module, {.rules = {replacing("guess", "custom.Unknown(x)", Code::ABS)}}).report;
  EXPECT_EQ(report.verdict, Verdict::kPartial);
  EXPECT_THAT(report.verdict_message, HasSubstr("1 × guess could not be run"));
}

TEST(Check, LeavesOutTensorsThatAreTooLarge) {
  const Module module = parse_text("input x: float32[30000, 10000] a = ADD(x, x) y = RELU(a) output y");
  const OptimizationReport report = optimize(module, {.level = 2}).report;
  EXPECT_EQ(report.after.operators, 1);
  EXPECT_EQ(report.verdict, Verdict::kPartial);
}

// 3x / 7 and x · (3 / 7) differ in the last place, which the rest of the model turns into all of its output.
TEST(Check, TellsMagnifiedRoundingFromAFault) {
  const Module module = parse_text(R"(
    input x: float32[64]
    a = MUL(x, 3) b = DIV(a, 7) c = MUL(x, 0.42857143)
    d = SUB(b, c) y = SIGN(d)
    output y)");
  const OptimizationReport report =
      optimize(module, parse_settings("--fuse_mul_with_div", /*verify=*/true)).report;
  EXPECT_EQ(report.verdict, Verdict::kPartial);
  EXPECT_THAT(report.verdict_message, HasSubstr("magnifies the rounding of merge_factors"));
}

TEST(Rewriter, NamesRulesThatUndoEachOther) {
  const std::vector<Rule> rules{replacing("there", "ABS(x)", Code::NEG),
                                replacing("back", "NEG(x)", Code::ABS)};
  Module module = parse_text(kBlock);
  EXPECT_THAT([&] { apply_rules(module, rules); }, FailsWith("the rules back and there undo each other"));
}

TEST(Rewriter, StopsARuleThatGrowsTheGraphForEver) {
  const Rule growing{"grow", "ABS(x)", [](const Match& m, Builder& build) -> Rewrite {
                       return build.add(Code::ABS, {build.add(Code::ABS, {m["x"]})});
                     }};
  Module module = parse_text(kBlock);
  EXPECT_THAT([&] { apply_rules(module, {growing}); }, FailsWith("the rules grow undo each other"));
}

TEST(Rewriter, TakesBackWhatADecliningRuleBuilt) {
  const Rule hesitant{"hesitate", "ABS(x)", [](const Match& m, Builder& build) {
                        build.add(Code::ADD, {m["x"], build.real(1)});
                        return decline("no");
                      }};
  Module module = parse_text(kBlock);
  apply_rules(module, {hesitant});
  EXPECT_EQ(print_text(module), print_text(parse_text(kBlock)));
}

TEST(Rewriter, LeavesAFaultyOperatorAlone) {
  Module module = parse_text(kBlock);
  module.main().inputs()[0]->type.shape = {1, 3};
  const Optimized optimized = optimize(module, {.level = 2, .explain = true});
  EXPECT_EQ(optimized.module.main().find("dense")->producer()->id(), 0);
  EXPECT_THAT(optimized.report.declined,
              Contains(testing::Field(&OptimizationReport::Declined::reason, HasSubstr("do not fit"))));
}

TEST(Rewriter, NamesAnOperatorThatLacksAnOperand) {
  Module module = parse_text(kBlock);
  module.main().find("dense")->producer()->set_operand(1, nullptr);
  EXPECT_THAT([&] { optimize(module, {.level = 2}); },
              FailsWith("operator 0 (FULLY_CONNECTED \"dense\"): the operand 'weights' is missing"));
}

TEST(Report, CountsRulesOperatorsAndBytes) {
  const OptimizationReport report = optimize(parse_text(kBlock), {.level = 1}).report;
  EXPECT_THAT(report.fired, ElementsAre(FieldsAre("fold_into_layer", "fuse_mul_with_fullyconnected", 1),
                                        FieldsAre("fold_into_layer", "fuse_add_with_fully_connected", 1),
                                        FieldsAre("fuse_activation", "fuse_activation_function", 2)));
  EXPECT_THAT(report.before, FieldsAre(8, 40));
  EXPECT_THAT(report.after, FieldsAre(4, 24));
  EXPECT_EQ(report.verdict, Verdict::kPassed);
  EXPECT_THAT(report.verdict_message, AllOf(HasSubstr("4 rewrites"), HasSubstr("the whole model")));
  EXPECT_TRUE(report.declined.empty());
}

TEST(Report, SaysWhyAPassDeclinedAtAnOperator) {
  OptimizeSettings settings = parse_settings("--fuse_activation_function");
  settings.explain = true;
  const Module module = parse_text("input x: float32[2] a = ADD(x, x) y = RELU(a) output y, a");
  EXPECT_THAT(optimize(module, settings).report.declined,
              ElementsAre(FieldsAre("fuse_activation", "fuse_activation_function", 0, 1, "y",
                                    "operator 0 (ADD \"a\") gives an output of the graph")));
}

TEST(Report, ShowsThePatternOnlyOfAPassThatWasAskedFor) {
  const Module module = parse_text("input x: float32[2] y = RELU(x) output y");
  const auto shows_pattern =
      testing::Field(&OptimizationReport::Declined::reason, HasSubstr("do not form RELU(MINIMUM(x, 6))"));
  OptimizeSettings settings{.level = 1, .explain = true};
  EXPECT_THAT(optimize(module, settings).report.declined, testing::Not(Contains(shows_pattern)));
  settings.flags["transform_min_relu_to_relu6"];
  EXPECT_THAT(optimize(module, settings).report.declined, Contains(shows_pattern));
}

TEST(Settings, LeaveOutPassesAndRefuseUnknownOnes) {
  const Module module = parse_text(kBlock);
  EXPECT_EQ(optimize(module, {.level = 1, .without = {"fuse_activation_function"}}).report.after.operators,
            6);
  EXPECT_THAT([&] { optimize(module, parse_settings("--fuse_instnrom")); },
              FailsWith("the nearest is fuse_instnorm"));
  EXPECT_THAT([&] { optimize(module, parse_settings("--change_outputs")); }, FailsWith("needs a value"));
  EXPECT_THAT([&] { optimize(module, parse_settings("-O3")); }, FailsWith("no level -O3"));
}

TEST(Settings, NoLevelHasAPassThatChangesTheModelOnPurpose) {
  for (const Pass* pass : all_passes())
    EXPECT_TRUE(pass->level == 0 || pass->changes == Pass::Changes::kNothing) << pass->name;
}

TEST(Settings, MuteWarnings) {
  Module module = parse_text(kBlock);
  module.warnings = {"a fault"};
  EXPECT_EQ(optimize(module, {}).module.warnings.size(), 1);
  EXPECT_TRUE(optimize(module, parse_settings("--mute_warnings")).module.warnings.empty());
}

TEST(Settings, DisableValidation) {
  Module module = parse_text(kBlock);
  module.signatures.push_back({.key = "main", .outputs = {{"missing", 5}}});
  EXPECT_THAT([&] { optimize(module, parse_settings("")); }, FailsWith("names no input or output"));
  EXPECT_NO_THROW(optimize(module, parse_settings("--disable_validation")));
}

TEST(Origins, NameTheSourceOperators) {
  const Module module = optimize(parse_text(kBlock), {.level = 1}).module;
  EXPECT_THAT(sources_of(module, "active"), ElementsAre("dense", "scaled", "shifted", "active"));
  EXPECT_THAT(sources_of(module, "size"), ElementsAre("size"));
  EXPECT_EQ(module.main().find("active")->producer()->made_by, "fuse_activation");
}

TEST(Origins, SurviveALongChain) {
  std::string text = "input t0: float32[1, 1] t1 = FULLY_CONNECTED(t0, [[1]], _)";
  for (int i = 1; i < 100; ++i) text += formatted(" t{} = MUL(t{}, -1)", i + 1, i);
  const Module module = optimize(parse_text(text + " output t100"), {.level = 1}).module;
  EXPECT_EQ(sources_of(module, "t100"), module.sources);
}

TEST(Origins, FollowAnOperatorThatIsMoved) {
  const Module before = parse_text("input x: float32[2, 3] t = TRANSPOSE(x, [1, 0]) y = ABS(t) output y");
  const Module after = optimize(before, {.level = 1}).module;
  EXPECT_THAT(after.main().nodes().front().origins, ElementsAre(1));
  EXPECT_THAT(sources_of(after, "y"), ElementsAre("t"));
}

TEST(ProfileData, IsWrittenInOnesFormatAndCarriedThroughLaterRuns) {
  const Module module =
      parse_text("input x: float32[2] a = ADD(x, x) b = MINIMUM(a, 6) c = RELU(b) output c");
  const Module once = reopened(
      optimize(module, parse_settings("--transform_min_relu_to_relu6 --generate_profile_data")).module);
  using namespace std::string_view_literals;
  const auto sources =
      "\3\0\0\0"
      "\0\0\0\0\2\0\0\0a\0"
      "\1\0\0\0\2\0\0\0b\0"
      "\2\0\0\0\2\0\0\0c\0"sv;
  EXPECT_EQ(metadata(once, "ONE_source_table").text(), sources);
  EXPECT_EQ(metadata(once, "ONE_op_table"), Bytes(std::vector{2, /**/ 0, 1, 0, /**/ 1, 2, 1, 2}));

  const Module twice = optimize(once, parse_settings("-O1 --generate_profile_data")).module;
  EXPECT_EQ(metadata(twice, "ONE_source_table").text(), sources);
  EXPECT_EQ(metadata(twice, "ONE_op_table"), Bytes(std::vector{1, /**/ 0, 3, 0, 1, 2}));
  EXPECT_TRUE(metadata(optimize(once, {.level = 1}).module, "ONE_op_table").empty()) << "it would be stale";
}

TEST(ProfileData, ReplacesFaultyTables) {
  Module module = parse_text("input x: float32[2] y = ABS(x) output y");
  module.metadata = {{"ONE_source_table", Bytes(std::vector{7, 0, -1})}, {"labels", Bytes::copy_of("cat")}};
  const Module result = optimize(module, parse_settings("--generate_profile_data")).module;
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("profile tables are faulty")));
  EXPECT_EQ(metadata(result, "ONE_op_table"), Bytes(std::vector{1, 0, 1, 0}));
  EXPECT_EQ(metadata(result, "labels").text(), "cat");
}

TEST(Order, FinishesOneWideBranchBeforeTheNext) {
  const Module module = parse_text(R"(
    input x: float32[1, 4]
    a = TILE(x, [64, 1]) b = TILE(x, [32, 1])
    most = REDUCE_MAX(a, [0]) sum = SUM(b, [0])
    y = ADD(most, sum)
    output y)");
  EXPECT_EQ(peak_activation_bytes(module.main()), 16 + 1024 + 512);
  EXPECT_EQ(peak_activation_bytes(optimize(module, {.level = 2}).module.main()), 16 + 1024 + 16);
}

TEST(Order, KeepsReadsAndWritesOfStateInTheirOrder) {
  const Module module = parse_text(R"(
    input x: float32[1, 4]
    handle: resource[] = VAR_HANDLE(shared_name="v")
    ASSIGN_VARIABLE(handle, x)
    old: float32[1, 4] = READ_VARIABLE(handle)
    a = TILE(x, [64, 1]) b = TILE(old, [32, 1])
    most = REDUCE_MAX(a, [0], keep_dims=true)
    negative = NEG(most)
    ASSIGN_VARIABLE(handle, negative)
    fresh: float32[1, 4] = READ_VARIABLE(handle)
    sum = SUM(b, [0])
    output fresh, sum)");
  const Optimized optimized = optimize(module, parse_settings("-O2"));
  EXPECT_THAT(optimized.report.fired, Contains(FieldsAre("reorder_for_memory", "reorder_for_memory", 1)));
  EXPECT_TRUE(is_near(run(optimized.module, random_inputs(module)), run(module, random_inputs(module))));
}

}  // namespace
}  // namespace circlet
