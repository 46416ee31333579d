#pragma once

#include <map>

#include "ir/module.h"
#include "passes/rule.h"

namespace circlet {

// The flags that are on, each with its value if it takes one.
using Flags = std::map<std::string, std::string, std::less<>>;

// The items of a flag's value, which commas separate. The flag must be on.
std::vector<std::string> items_of(const Flags& flags, std::string_view flag);

// What a pass works with if it needs to see more than a pattern.
struct Transformation {
  Module& module;
  const Flags& flags;
  // Offers each operator to a rule once, in order of execution, with all the rewriter's guards and checks.
  std::function<void(Graph&, const Rule&)> sweep;
  int edits = 0;  // Made in other ways than by `sweep`.
};

// One flag of the optimiser: a name for some rules, or for a step over the whole model.
// Defining one at namespace scope enrols it.
struct Pass {
  enum class Changes : uint8_t { kNothing, kResults, kInterface };

  std::string_view name;
  std::string_view summary;
  int level = 0;  // The lowest -O that has it; 0 if none does.
  std::vector<Rule> rules;
  Changes changes = Changes::kNothing;  // On purpose. The rules of a pass that changes results go unchecked.
  std::string_view argument;            // What its value is called in help, if it takes one.

  void (*transform)(Transformation&, Graph&) = nullptr;  // Called for each graph.
  Phase phase = Phase::kFinish;  // Of `transform`, which follows the rules of that phase.

  struct Enrolment {
    explicit Enrolment(const Pass* pass);
  } enrolment{this};

  bool is_in_level(int wanted) const { return level > 0 && level <= wanted; }
};

// Sorted by name.
std::vector<const Pass*> all_passes();
// Fails, naming the nearest, if there is none.
const Pass& pass_named(std::string_view name);

}  // namespace circlet
