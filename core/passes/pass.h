#pragma once

#include <map>

#include "ir/module.h"
#include "passes/rule.h"

namespace circlet {

class Rewriter;

// The flags that are on, each with its value if it takes one.
using Flags = std::map<std::string, std::string, std::less<>>;

// One flag of the optimiser: a name for some rules, or for a step over the whole model.
// Defining one at namespace scope enrols it.
struct Pass {
  enum class Changes : uint8_t { kNothing, kResults, kInterface };

  std::string_view name;
  std::string_view summary;
  int level = 0;                        // The lowest -O that has it; 0 if none does.
  Changes changes = Changes::kNothing;  // On purpose. The rules of a pass that changes results go unchecked.
  std::string_view argument;            // What its value is called in help, if it takes one.

  std::vector<Rule> rules;
  // Runs once, after the rules of `stage`. Returns how many edits it made other than through the rewriter.
  int (*transform)(Module&, const Flags&, Rewriter&) = nullptr;
  Stage stage = Stage::kFinish;

  struct Enrolment {
    explicit Enrolment(const Pass* pass);
  } enrolment{this};

  bool is_in_level(int wanted) const { return level > 0 && level <= wanted; }
};

// Sorted by name.
std::vector<const Pass*> all_passes();
// Fails, suggesting similar names, if there is none.
const Pass& pass_named(std::string_view name);

}  // namespace circlet
