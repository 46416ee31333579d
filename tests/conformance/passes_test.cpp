// ONE's optimiser on the corpus: the same flags must remove the same operators and keep the right values.
#include <set>

#include "conformance/shared.h"
#include "formats/model_file.h"
#include "interpreter/interpreter.h"
#include "ir/summary.h"
#include "passes/layout.h"
#include "passes/optimize.h"

namespace circlet {
namespace {

struct PassCase {
  nlohmann::json entry;

  bool has(const char* flag) const { return std::ranges::contains(entry["flags"], flag); }
};

void PrintTo(const PassCase& one, std::ostream* out) { *out << one.entry["name"].get<std::string>(); }

std::vector<PassCase> pass_cases() {
  std::vector<PassCase> cases;
  for (const nlohmann::json& entry : read_shared_json("corpus/passes/index.json")) cases.push_back({entry});
  return cases;
}

std::vector<Tensor> channels_last(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (tensor.shape().rank() != 4) continue;
    Graph graph;
    Builder build(graph);
    tensor =
        folded(build, *build.transpose(build.constant(tensor), kToChannelsLast)->producer())[0]->constant();
  }
  return tensors;
}

bool is_runnable(const Module& module) { return std::ranges::all_of(module.main().nodes(), can_run); }

void expect_same_removals(const nlohmann::json& entry, const Module& result) {
  std::map<std::string, int> counts = summarize(result).operator_counts;
  for (const auto& [name, before] : entry["before"].items()) {
    const int left_by_one = entry["after"].value(name, 0);
    if (left_by_one < before) EXPECT_LE(counts[name], left_by_one) << name;
  }
  for (const auto& [name, count] : entry["after"].items()) {
    const bool is_fused =
        std::set<std::string>{"INSTANCE_NORM", "RMS_NORM", "ROPE", "GELU", "PRELU"}.contains(name);
    if (is_fused) EXPECT_EQ(counts[name], count) << name;
  }
}

class Corpus : public testing::TestWithParam<PassCase> {};

TEST_P(Corpus, RemovesWhatOneRemovesAndKeepsTheValues) {
  const nlohmann::json& entry = GetParam().entry;
  const SharedModel& source = corpus_model(entry["model"].get<std::string>());
  OptimizeSettings settings;
  for (const std::string flag : entry["flags"]) settings.flags[flag];
  const Module before = source.circle();
  const Optimized optimized = optimize(before, settings);
  const Module after = read_model(write_model(optimized.module, Format::kCircle));

  if (!entry.contains("wrong")) {
    expect_same_removals(entry, after);
    // This flag differs from a run with no flags by doing nothing.
    const bool fires = entry["changed"] && !GetParam().has("exp_disable_sep_transposeconv_actfunc");
    EXPECT_EQ(!optimized.report.fired.empty(), fires);
  }
  if (!is_runnable(after)) return;
  std::vector<Tensor> inputs = source.has_result() ? source.inputs() : random_inputs(before);
  if (GetParam().has("fuse_rsqrt"))
    inputs = {
        tensor("int16[1, 8]{scale=0.00048828125} = [2048, 3000, 4096, 8192, 10000, 18432, 25000, 32767]")};
  std::vector<Tensor> expected = source.has_result() ? source.outputs() : run(before, inputs);
  if (entry.value("note", "").contains("on purpose"))
    expected =
        run(read_shared_model("corpus/passes/" + entry["name"].get<std::string>() + ".circle"), inputs);
  if (GetParam().has("nchw_to_nhwc_input_shape")) inputs = channels_last(inputs);
  if (GetParam().has("nchw_to_nhwc_output_shape")) expected = channels_last(expected);
  EXPECT_TRUE(conforms(after, run(after, inputs), expected));
}

INSTANTIATE_TEST_SUITE_P(Passes, Corpus, testing::ValuesIn(pass_cases()), testing::PrintToStringParamName());

class Levels : public testing::TestWithParam<SharedModel> {};

TEST_P(Levels, KeepTheValues) {
  const Module before = GetParam().circle();
  for (const int level : {1, 2}) {
    const Module after = read_model(write_model(optimize(before, {.level = level}).module, Format::kCircle));
    if (GetParam().has_result() && is_runnable(before))
      EXPECT_TRUE(conforms(before, run(after, GetParam().inputs()), GetParam().outputs())) << "-O" << level;
  }
}

INSTANTIATE_TEST_SUITE_P(Corpus, Levels, testing::ValuesIn(corpus_models()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Real, Levels, testing::ValuesIn(real_models()), testing::PrintToStringParamName());

// The rows of the reference's tables: a flag, and whether it is in O1.
TEST(Flags, AreAllOfOnesWithItsLevel) {
  const Bytes page = read_file(shared_path("reference/passes.md"));
  int flags = 0;
  int in_level = 0;
  for (const auto piece : std::views::split(page.text(), std::string_view("\n| `--")) | std::views::drop(1)) {
    const std::string_view row(piece);
    const std::string_view name = row.substr(0, row.find('`'));
    if (name == "verbose" || name == "version") continue;
    ++flags;
    const bool is_in_level = row.substr(name.size()).starts_with("` | O1");
    in_level += is_in_level ? 1 : 0;
    EXPECT_EQ(pass_named(name).is_in_level(1), is_in_level) << name;
  }
  EXPECT_EQ(flags, 97);
  EXPECT_EQ(in_level, 61);
}

TEST(Traps, EachHaveAGoldenCase) {
  std::string titles;
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/passes/golden"))) {
    const Bytes cases = read_file(file.path());
    for (const auto piece :
         std::views::split(cases.text(), std::string_view("### Trap")) | std::views::drop(1))
      titles += std::string(piece.begin(), std::ranges::find(piece, ':')) + " ";
  }
  const Bytes page = read_file(shared_path("reference/passes.md"));
  int traps = 0;
  for (const auto piece : std::views::split(page.text(), std::string_view("\n- **")) | std::views::drop(1)) {
    const std::string code(piece.begin(), std::ranges::find(piece, ' '));
    if (!std::isdigit(code.back())) continue;
    ++traps;
    EXPECT_TRUE(titles.contains(" " + code + " ")) << code;
  }
  EXPECT_EQ(traps, 66);
}

}  // namespace
}  // namespace circlet
