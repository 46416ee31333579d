#include "passes/golden.h"

#include "formats/model_file.h"

#include "passes/equivalence.h"

namespace circlet {
namespace {

using testing::Contains;
using testing::HasSubstr;

bool is_marked(const OptimizeSettings& settings, Pass::Changes what) {
  return std::ranges::any_of(settings.flags,
                             [&](const auto& flag) { return pass_named(flag.first).changes == what; });
}

bool keeps_interface(const OptimizeSettings& settings) {
  return !is_marked(settings, Pass::Changes::kInterface) && !settings.flags.contains("fuse_bcq");
}

void expect_right_values(const GoldenCase& golden, const Module& before, const Module& after) {
  const auto tolerance = [](const Tensor& expected) { return expected.type.is_quantized() ? 1 : 1e-4; };
  const auto expect_near = [&](const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(is_near(actual[i], expected[i], tolerance(actual[i])));
  };
  if (!golden.gives.empty()) expect_near(run(after, golden.given), golden.gives);
  // A pass that changes results on purpose must keep them unless the case says what they become.
  if (is_marked(golden.settings, Pass::Changes::kResults) && !golden.gives.empty()) return;
  if (!keeps_interface(golden.settings)) return;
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
  if (golden.only_values_matter) {
    EXPECT_FALSE(has_same_structure(after, before));
  } else {
    EXPECT_TRUE(has_same_structure(after, golden.after.empty() ? before : parse_text(golden.after)));
  }
  if (keeps_interface(golden.settings)) EXPECT_TRUE(has_same_interface(after, before));
  if (golden.settings.flags.contains("lower_for_tflite"))
    EXPECT_NO_THROW(write_model(after, Format::kTflite));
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
