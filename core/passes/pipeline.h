#pragma once

#include "passes/rewriter.h"

namespace circlet {

// Takes all the graphs of a model through rules and passes, which must outlive it.
class Pipeline {
 public:
  Pipeline(Module& module, RewriteLog& log);

  void add(const std::vector<Rule>& rules, const Pass* pass = nullptr);
  // The passes that are on.
  void add(const Flags& flags);

  void run_in_phases();
  // All the rules at once, whatever their phases.
  void run_together();

  std::vector<OptimizationReport::Declined> declined() const;

 private:
  void edit(const std::function<void()>& work);
  void run_rules(const std::function<bool(Phase)>& is_active);
  void run_phase(Phase phase);
  void transform(const Pass& pass);

  Module& module_;
  RewriteLog& log_;
  Flags flags_;
  std::deque<Rewriter> rewriters_;
  std::deque<ActiveRule> rules_;
  std::vector<const Pass*> transforms_;
};

}  // namespace circlet
