#include "passes/pipeline.h"

#include <algorithm>

#include "ir/region.h"
#include "passes/declarations.h"

namespace circlet {
namespace {

constexpr int kMostRounds = 8;

// Of the phases whose rules stay active in each other.
bool simplifies(Phase phase) {
  return phase == Phase::kRecognise || phase == Phase::kSimplify || phase == Phase::kMove;
}

}  // namespace

Pipeline::Pipeline(Module& module, RewriteLog& log) : module_(module), log_(log) {
  for (Graph& graph : module.graphs) rewriters_.emplace_back(graph, log_);
}

void Pipeline::add(const std::vector<Rule>& rules, const Pass* pass) {
  for (const Rule& rule : rules) rules_.emplace_back(rule, pass);
}

void Pipeline::add(const Flags& flags) {
  flags_ = flags;
  for (const auto& [name, value] : flags) {
    const Pass& pass = pass_named(name);
    add(pass.rules, &pass);
    if (pass.transform) transforms_.push_back(&pass);
  }
}

void Pipeline::run_in_phases() {
  run_phase(Phase::kInterface);
  edit([&] {
    for (const Phase phase :
         {Phase::kRecognise, Phase::kLayout, Phase::kSimplify, Phase::kMove, Phase::kFinish, Phase::kStore})
      run_phase(phase);
  });
  run_phase(Phase::kDescribe);
}

void Pipeline::run_together() {
  edit([&] { run_rules([](Phase) { return true; }); });
}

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

void Pipeline::run_phase(Phase phase) {
  const auto is_active = [&](Phase other) {
    return other == phase || (other < phase && simplifies(other) && simplifies(phase));
  };
  // A transform may make work for the rules, and they for it.
  for (int round = 0; round < kMostRounds; ++round) {
    run_rules(is_active);
    const int64_t edits = log_.edits;
    for (const Pass* pass : transforms_) {
      if (is_active(pass->phase) && !log_.is_at_limit()) transform(*pass);
    }
    if (!simplifies(phase) || log_.edits == edits) break;
  }
}

void Pipeline::transform(const Pass& pass) {
  const auto sweep = [&](Graph& graph, const Rule& rule) {
    rewriters_[&graph - module_.graphs.data()].sweep(ActiveRule(rule, &pass));
  };
  Transformation transformation{module_, flags_, sweep};
  in_context([&] { return formatted("--{}", pass.name); },
             [&] {
               for (Graph& graph : module_.graphs) pass.transform(transformation, graph);
             });
  if (transformation.edits > 0) log_.count({pass.name, pass.name}, transformation.edits);
}

std::vector<OptimizationReport::Declined> Pipeline::declined() const {
  std::vector<OptimizationReport::Declined> all;
  for (int graph = 0; graph < std::ssize(rewriters_); ++graph) {
    for (OptimizationReport::Declined& entry : rewriters_[graph].declined()) {
      entry.graph = graph;
      all.push_back(std::move(entry));
    }
  }
  return all;
}

}  // namespace circlet
