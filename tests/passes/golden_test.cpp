#include "passes/golden.h"

#include "formats/model_file.h"
#include "interpreter/interpreter.h"
#include "passes/equivalence.h"

namespace circlet {
namespace {

using testing::Contains;
using testing::HasSubstr;

bool changes(const OptimizeSettings& settings, Pass::Changes what) {
  return std::ranges::any_of(settings.flags,
                             [&](const auto& flag) { return pass_named(flag.first).changes == what; });
}

bool is_runnable(const Module& module) { return std::ranges::all_of(module.main().nodes(), can_run); }

void expect_right_values(const GoldenCase& golden, const Module& before, const Module& after) {
  const bool keeps_values = !changes(golden.settings, Pass::Changes::kResults) &&
                            !changes(golden.settings, Pass::Changes::kInterface);
  const auto tolerance = [](const Tensor& expected) { return expected.type.is_quantized() ? 1 : 1e-4; };
  const auto expect_near = [&](const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(is_near(actual[i], expected[i], tolerance(actual[i])));
  };
  if (!golden.gives.empty()) expect_near(run(after, golden.given), golden.gives);
  if (!keeps_values || !is_runnable(before)) return;
  for (const int size : {1, 2}) {
    const std::vector<Tensor> inputs = golden.given.empty() ? wide_inputs(before, size, size) : golden.given;
    expect_near(run(after, inputs), run(before, inputs));
  }
}

class Golden : public testing::TestWithParam<GoldenCase> {};

TEST_P(Golden, Holds) {
  const GoldenCase& golden = GetParam();
  const Module before = parse_text(golden.before);
  if (!golden.failure.empty()) {
    EXPECT_THAT([&] { optimize(before, golden.settings); }, FailsWith(golden.failure));
    return;
  }
  const Bytes file = write_model(optimize(before, golden.settings).module, Format::kCircle);
  const Module after = read_model(file);
  EXPECT_TRUE(has_same_structure(after, golden.after.empty() ? before : parse_text(golden.after)));
  if (!changes(golden.settings, Pass::Changes::kInterface)) EXPECT_TRUE(has_same_interface(after, before));
  expect_right_values(golden, before, after);

  OptimizeSettings careful = golden.settings;
  careful.verify = careful.explain = true;
  const Optimized checked = optimize(before, careful);
  EXPECT_TRUE(write_model(checked.module, Format::kCircle) == file);
  if (!golden.reason.empty()) {
    std::vector<std::string> reasons;
    for (const auto& declined : checked.report.declined) reasons.push_back(declined.reason);
    EXPECT_THAT(reasons, Contains(HasSubstr(golden.reason)));
  }
}

INSTANTIATE_TEST_SUITE_P(Passes, Golden, testing::ValuesIn(golden_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace circlet
