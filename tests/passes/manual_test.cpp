// docs/passes/ is generated from the passes and their golden cases, with one page for each file of cases.
// To write it anew, run this test with UPDATE=1.
#include <fstream>
#include <set>

#include "passes/golden.h"
#include "support/text.h"

namespace circlet {
namespace {

const std::map<std::string, std::string> kTitles{
    {"arithmetic", "Arithmetic"},
    {"clamps", "Relu and its kin"},
    {"custom", "Custom operators"},
    {"folding", "Constant folding"},
    {"functions", "Gelu, PRelu, RoPE and Softmax"},
    {"interface", "Inputs and outputs"},
    {"layers", "Merging and replacing layers"},
    {"norms", "Norms"},
    {"quantization", "Quantize and Dequantize"},
    {"recurrent", "Unrolling"},
    {"reshapes", "Reshapes, slices and splits"},
    {"scale_and_shift", "Scales and shifts"},
    {"storage", "Duplicates, order and storage"},
    {"tflite", "Lowering for TFLite"},
    {"transposes", "Transposes and layout"},
    {"windows", "Pads and crops"},
};

// The first case that changes its model and starts its flags with this one, or else any that has it first.
const GoldenCase* example_of(const Pass& pass) {
  const GoldenCase* found = nullptr;
  for (const GoldenCase& golden : golden_cases()) {
    if (golden.words.substr(0, golden.words.find_first_of("= ")) != "--" + std::string(pass.name)) continue;
    if (!golden.after.empty() || golden.only_values_matter) return &golden;
    if (!found && golden.failure.empty()) found = &golden;
  }
  return found;
}

std::string standing_of(const Pass& pass) {
  if (pass.changes == Pass::Changes::kResults) return "changes results";
  if (pass.changes == Pass::Changes::kInterface) return "changes the interface";
  return pass.level == 0 ? "on request" : formatted("`-O{}`", pass.level);
}

std::string section_of(const Pass& pass, const GoldenCase& example) {
  std::string text = formatted("\n## {}\n\n{} ({})\n", pass.name, pass.summary, standing_of(pass));
  if (!pass.rules.empty()) text += formatted("\n```text\n{}\n```\n", join(pass.rules, "\n", &Rule::pattern));
  std::string passes = example.words;
  for (size_t at = 0; (at = passes.find("--")) != std::string::npos;) passes.erase(at, 2);
  return text +
         formatted(
             "\n<div v-pre><circlet-playground passes=\"{}\" editable>\n{}</circlet-playground></div>\n",
             passes, example.before);
}

std::map<std::string, std::string> pages() {
  std::map<std::string, std::string> texts;
  std::string table =
      "# All passes\n\n[Passes](../passes.md) tells how they run and are checked.\n\n| Pass | When | What it "
      "does |\n|---|---|---|\n";
  for (const Pass* pass : all_passes()) {
    const GoldenCase* example = example_of(*pass);
    std::string name = formatted("`{}{}{}`", pass->name, pass->argument.empty() ? "" : " ", pass->argument);
    if (example) {
      std::string& page = texts[example->family];
      if (page.empty())
        page = formatted(
            "# {}\n\nEach pass shows the [patterns](../passes.md#patterns) that it looks for, and a live "
            "example.\n",
            kTitles.at(example->family));
      page += section_of(*pass, *example);
      std::string anchor(pass->name);
      std::ranges::replace(anchor, '_', '-');
      name = formatted("[{}]({}.md#{})", name, example->family, anchor);
    }
    table += formatted("| {} | {} | {} |\n", name, standing_of(*pass), pass->summary);
  }
  texts["index"] = table;
  return texts;
}

TEST(Manual, HasAFreshPageForEachFamilyOfPasses) {
  const std::map<std::string, std::string> texts = pages();
  for (const auto& [name, text] : texts) {
    const std::filesystem::path path = source_path("docs/passes/" + name + ".md");
    if (std::getenv("UPDATE")) std::ofstream(path) << text;
    EXPECT_TRUE(std::filesystem::exists(path) && read_file(path).text() == text)
        << path << " is stale; run UPDATE=1 build/native/tests/passes_tests";
  }
  for (const auto& file : std::filesystem::directory_iterator(source_path("docs/passes")))
    EXPECT_TRUE(texts.contains(file.path().stem().string())) << file.path() << " has no passes left";
}

TEST(Manual, HasAnExampleOfEachPassThatEditsCircleGraphs) {
  const std::set<std::string_view> told_elsewhere{"generate_profile_data", "fuse_bias_add",
                                                  "bypass_broadcast"};
  for (const Pass* pass : all_passes()) {
    const auto is_canonical = [](const Rule& rule) { return rule.pattern.contains("canonical."); };
    const bool edits = pass->transform || !std::ranges::all_of(pass->rules, is_canonical);
    EXPECT_TRUE(!edits || example_of(*pass) || told_elsewhere.contains(pass->name)) << pass->name;
  }
}

}  // namespace
}  // namespace circlet
