#pragma once

#include "passes/pass.h"
#include "passes/report.h"

namespace circlet {

struct OptimizeSettings {
  int level = 0;  // 1 for -O1, 2 for -O2.
  Flags flags;    // Passes beside those of the level: {{"fold_cast", ""}, {"change_outputs", "a,b"}}.
  std::vector<std::string> without;  // Passes of the level to leave out.
  bool verify =
      true;  // Run each rewrite, and a small model as a whole, before and after; fail if they differ.
  bool explain = false;     // Record why rules declined.
  std::vector<Rule> rules;  // The caller's own, beside those of the passes.
};

struct Optimized {
  Module module;
  OptimizationReport report;
};

// Operators that no rule touches keep their ids, and tensors that keep their values keep their names.
Optimized optimize(Module module, const OptimizeSettings& settings);

// Applies these rules and nothing else, unchecked, until none fires. Their phases are disregarded.
void apply_rules(Module& module, const std::vector<Rule>& rules);
// The same, with the rules of the named passes: apply_passes(module, {"fold_dequantize", "fold_densify"}).
void apply_passes(Module& module, const std::vector<std::string_view>& names);

}  // namespace circlet
