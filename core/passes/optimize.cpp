#include "passes/optimize.h"

#include <algorithm>

#include "ir/inference.h"
#include "ir/summary.h"
#include "ir/verifier.h"
#include "passes/model_check.h"
#include "passes/pipeline.h"
#include "passes/profile.h"
#include "passes/standing_rules.h"
#include "support/text.h"

namespace circlet {
namespace {

using Verdict = OptimizationReport::Verdict;

const Pass kDisableValidation{"disable_validation",
                              "Skips the last check of the optimised model's structure."};
const Pass kMuteWarnings{"mute_warnings", "Drops the warnings about faults that were put right."};

Flags flags_of(const OptimizeSettings& settings) {
  require(0 <= settings.level && settings.level <= 2, "there is no level -O{}; use -O1 or -O2",
          settings.level);
  Flags flags;
  for (const Pass* pass : all_passes()) {
    if (pass->is_in_level(settings.level)) flags[std::string(pass->name)];
  }
  for (const std::string& name : settings.without) flags.erase(std::string(pass_named(name).name));
  for (const auto& [name, value] : settings.flags) {
    const Pass& pass = pass_named(name);
    require(pass.argument.empty() || !value.empty(), "--{} needs a value: {}", name, pass.argument);
    flags[name] = value;
  }
  return flags;
}

// Returns why rules declined, if the log asks for that.
std::vector<OptimizationReport::Declined> run_passes(Module& module, const OptimizeSettings& settings,
                                                     RewriteLog& log) {
  const Flags flags = flags_of(settings);
  const std::vector<Rule> standing = standing_rules(flags);
  Pipeline pipeline(module, log);
  pipeline.add(flags);
  pipeline.add(settings.rules);
  pipeline.add(standing);
  pipeline.run_in_phases();
  return pipeline.declined();
}

// Of any other model, only the rewritten regions are run. A loop could take any time.
bool is_quick_to_run(const Module& module, const Summary& summary) {
  return module.graphs.size() == 1 && module.operator_count() <= 2000 &&
         summary.multiply_adds <= 1'000'000'000 &&
         summary.weight_bytes + summary.peak_activation_bytes <= 32 << 20;
}

bool changes_on_purpose(const OptimizationReport::Fired& fired) {
  return !fired.pass.empty() && pass_named(fired.pass).changes != Pass::Changes::kNothing;
}

// The same input gives the same edits, so running the passes again with a limit gives each state in between.
RewriteLog::Edit first_harmful_edit(const Module& original, const OptimizeSettings& settings,
                                    const ModelCheck& check, const RewriteLog& whole) {
  RewriteLog::Edit culprit = whole.latest;
  for (int64_t harmless = 0, harmful = whole.edits; harmful - harmless > 1;) {
    RewriteLog log{.edit_limit = (harmless + harmful) / 2};
    Module module = original;
    run_passes(module, settings, log);
    const bool differs = !check.difference_of(module).empty();
    (differs ? harmful : harmless) = log.edit_limit;
    if (differs) culprit = log.latest;
  }
  return culprit;
}

// Runs both models whole, which also covers edits that have no region of their own. A rewrite whose own
// results were the same can show here only because the model magnifies rounding, as an ArgMax does.
std::pair<Verdict, std::string> check_whole(const Module& original, const Module& optimized,
                                            const OptimizeSettings& settings, const RewriteLog& log) {
  const std::optional<ModelCheck> check = ModelCheck::of(original);
  if (!check) return {Verdict::kPassed, ""};
  const std::string difference = check->difference_of(optimized);
  if (difference.empty()) return {Verdict::kPassed, "the whole model gives the same outputs"};
  const RewriteLog::Edit culprit = first_harmful_edit(original, settings, *check, log);
  if (culprit.has_own_check && !log.unchecked.contains(culprit.rule))
    return {Verdict::kPartial,
            formatted("{}, since the model magnifies the rounding of {}", difference, culprit.rule)};
  fail_for_wrong_rule(culprit, "the model", difference);
}

void give_verdict(OptimizationReport& report, const RewriteLog& log,
                  const std::pair<Verdict, std::string>& whole) {
  std::vector<std::string> parts;
  if (log.checked > 0)
    parts.push_back(formatted("same results on seeded inputs for {} rewrite{}", log.checked,
                              log.checked == 1 ? "" : "s"));
  for (const auto& [rule, count] : log.unchecked)
    parts.push_back(formatted("{} × {} could not be run", count, rule));
  for (const OptimizationReport::Fired& fired : log.fired) {
    if (changes_on_purpose(fired)) parts.push_back(formatted("{} changes the model on purpose", fired.pass));
  }
  if (!whole.second.empty()) parts.push_back(whole.second);
  report.verdict = log.unchecked.empty() ? whole.first : Verdict::kPartial;
  report.verdict_message = parts.empty() ? "no rewrite needed a check" : join(parts, "; ");
}

}  // namespace

Optimized optimize(Module module, const OptimizeSettings& settings) {
  // Rules look beyond their match, and may trust that what they find there has its operands.
  std::ranges::for_each(module.graphs, require_all_operands);
  if (module.sources.empty()) module.record_sources();
  if (settings.flags.contains(kGenerateProfileData.name)) adopt_profile_tables(module);
  const Summary summary = summarize(module);
  OptimizationReport report{.before = {static_cast<int64_t>(module.operator_count()), summary.weight_bytes},
                            .verdict_message = "the rewrites were not checked"};
  std::optional<Module> original;
  if (settings.verify && is_quick_to_run(module, summary)) original = module;

  RewriteLog log{.verify = settings.verify, .explain = settings.explain, .asked_for = settings.flags};
  report.declined = run_passes(module, settings, log);
  report.fired = log.fired;
  report.after = {static_cast<int64_t>(module.operator_count()), summarize(module).weight_bytes};
  if (!settings.flags.contains(kDisableValidation.name)) verify(module);
  if (settings.flags.contains(kMuteWarnings.name)) module.warnings.clear();

  const bool can_compare = original && log.edits > 0 && std::ranges::none_of(log.fired, changes_on_purpose);
  if (settings.verify)
    give_verdict(
        report, log,
        can_compare ? check_whole(*original, module, settings, log) : std::pair(Verdict::kPassed, ""));
  return {std::move(module), std::move(report)};
}

void apply_rules(Module& module, const std::vector<Rule>& rules) {
  RewriteLog log;
  Pipeline pipeline(module, log);
  pipeline.add(rules);
  pipeline.run_together();
}

void apply_passes(Module& module, const std::vector<std::string_view>& names) {
  Flags flags;
  for (const std::string_view name : names) flags[std::string(name)];
  RewriteLog log;
  Pipeline pipeline(module, log);
  pipeline.add(flags);
  pipeline.run_in_phases();
}

}  // namespace circlet
