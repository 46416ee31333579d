#include "passes/optimize.h"

#include <algorithm>

#include "ir/region.h"
#include "ir/summary.h"
#include "ir/verifier.h"
#include "passes/declarations.h"
#include "passes/profile.h"
#include "passes/rewriter.h"
#include "passes/standing_rules.h"
#include "support/text.h"

namespace circlet {
namespace {

const Pass kDisableValidation{"disable_validation",
                              "Skips the last check of the optimised model's structure."};
const Pass kMuteWarnings{"mute_warnings", "Drops the warnings about faults that were put right."};

// Of the phases whose rules stay active in each other.
bool simplifies(Phase phase) {
  return phase == Phase::kRecognise || phase == Phase::kSimplify || phase == Phase::kMove;
}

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

std::string verdict_message(const RewriteLog& log) {
  if (!log.verify) return "the rewrites were not checked";
  std::vector<std::string> parts;
  if (log.checked > 0)
    parts.push_back(formatted("same results on seeded inputs after {} rewrite{}", log.checked,
                              log.checked == 1 ? "" : "s"));
  for (const auto& [rule, count] : log.unchecked)
    parts.push_back(formatted("{} × {} could not be run", count, rule));
  return parts.empty() ? "no rewrite needed a check" : join(parts, "; ");
}

class Pipeline {
 public:
  Pipeline(Module& module, bool verify, bool explain) : module_(module), log_{verify, explain} {
    for (Graph& graph : module.graphs) rewriters_.emplace_back(graph, log_);
  }

  void add(const std::vector<Rule>& rules, const Pass* pass = nullptr) {
    for (const Rule& rule : rules) rules_.emplace_back(rule, pass);
  }

  void add(const Pass& pass) {
    add(pass.rules, &pass);
    if (pass.transform) transforms_.push_back(&pass);
  }

  // All the rules at once, whatever their phases.
  void run_together() {
    edit([&] { run_rules([](Phase) { return true; }); });
  }

  void run_in_phases(const Flags& flags) {
    run_phase(Phase::kInterface, flags);
    edit([&] {
      for (const Phase phase :
           {Phase::kRecognise, Phase::kLayout, Phase::kSimplify, Phase::kMove, Phase::kFinish, Phase::kStore})
        run_phase(phase, flags);
    });
    run_phase(Phase::kDescribe, flags);
  }

  void report(OptimizationReport& report) const;

 private:
  void edit(const std::function<void()>& work);
  void run_rules(const std::function<bool(Phase)>& is_active);
  void run_phase(Phase phase, const Flags& flags);
  void transform(const Pass& pass, const Flags& flags);

  Module& module_;
  RewriteLog log_;
  std::deque<Rewriter> rewriters_;
  std::deque<ActiveRule> rules_;
  std::vector<const Pass*> transforms_;
};

// Prepares the model for rules, and tidies it after them.
void Pipeline::edit(const std::function<void()>& work) {
  const size_t operators = module_.operator_count();
  std::vector<Declarations> declarations;
  for (Graph& graph : module_.graphs) {
    remove_dead_code(graph);
    declarations.emplace_back(graph);
  }
  for (Rewriter& rewriter : rewriters_) rewriter.infer_shapes();
  work();
  for (const Declarations& declared : declarations) declared.restore();
  for (Graph& graph : module_.graphs) log_.lineage.expand_groups(graph);
  if (log_.edits > 0 || module_.operator_count() != operators) module_.finish_edit();
}

void Pipeline::run_rules(const std::function<bool(Phase)>& is_active) {
  std::vector<const ActiveRule*> active;
  for (const ActiveRule& rule : rules_) {
    if (is_active(rule.rule.phase)) active.push_back(&rule);
  }
  std::ranges::stable_sort(active, {}, [](const ActiveRule* rule) { return rule->rule.phase; });
  for (Rewriter& rewriter : rewriters_) rewriter.run(active);
}

void Pipeline::run_phase(Phase phase, const Flags& flags) {
  const auto is_active = [&](Phase other) {
    return other == phase || (other < phase && simplifies(other) && simplifies(phase));
  };
  for (bool again = true; again;) {
    run_rules(is_active);
    const int64_t edits = log_.edits;
    for (const Pass* pass : transforms_) {
      if (is_active(pass->phase)) transform(*pass, flags);
    }
    again = simplifies(phase) && log_.edits > edits;
  }
}

void Pipeline::transform(const Pass& pass, const Flags& flags) {
  const auto sweep = [&](Graph& graph, const Rule& rule) {
    rewriters_[&graph - module_.graphs.data()].sweep(ActiveRule(rule, &pass));
  };
  Transformation transformation{module_, flags, sweep};
  in_context([&] { return formatted("--{}", pass.name); },
             [&] {
               for (Graph& graph : module_.graphs) pass.transform(transformation, graph);
             });
  if (transformation.edits > 0) log_.count(pass.name, pass.name, transformation.edits);
}

void Pipeline::report(OptimizationReport& report) const {
  report.fired = log_.fired;
  for (int graph = 0; graph < std::ssize(rewriters_); ++graph) {
    for (OptimizationReport::Declined& entry : rewriters_[graph].declined()) {
      entry.graph = graph;
      report.declined.push_back(std::move(entry));
    }
  }
  using Verdict = OptimizationReport::Verdict;
  report.verdict = !log_.verify             ? Verdict::kSkipped
                   : log_.unchecked.empty() ? Verdict::kPassed
                                            : Verdict::kPartial;
  report.verdict_message = verdict_message(log_);
}

OptimizationReport::Size size_of(const Module& module) {
  return {static_cast<int64_t>(module.operator_count()), summarize(module).weight_bytes};
}

}  // namespace

Optimized optimize(Module module, const OptimizeSettings& settings) {
  const Flags flags = flags_of(settings);
  if (module.sources.empty()) module.record_sources();
  if (flags.contains(kGenerateProfileData.name)) adopt_profile_tables(module);
  OptimizationReport report{.before = size_of(module)};

  Pipeline pipeline(module, settings.verify, settings.explain);
  for (const auto& [name, value] : flags) pipeline.add(pass_named(name));
  const std::vector<Rule> standing = standing_rules(flags);
  pipeline.add(standing);
  pipeline.run_in_phases(flags);
  pipeline.report(report);
  if (!flags.contains(kDisableValidation.name)) verify(module);
  if (flags.contains(kMuteWarnings.name)) module.warnings.clear();

  report.after = size_of(module);
  return {std::move(module), std::move(report)};
}

void apply_rules(Module& module, const std::vector<Rule>& rules) {
  Pipeline pipeline(module, /*verify=*/false, /*explain=*/false);
  pipeline.add(rules);
  pipeline.run_together();
}

void apply_passes(Module& module, const std::vector<std::string_view>& names) {
  Pipeline pipeline(module, /*verify=*/false, /*explain=*/false);
  Flags flags;
  for (const std::string_view name : names) flags[std::string(name)];
  for (const auto& [name, value] : flags) pipeline.add(pass_named(name));
  pipeline.run_in_phases(flags);
}

}  // namespace circlet
