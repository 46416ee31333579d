#pragma once

#include <functional>
#include <string>

#include "ir/builder.h"
#include "passes/pattern.h"

namespace circlet {

// A rule's answer: a value for each result of the root, or the reason why there is none.
struct Rewrite {
  Rewrite(Value* result) : results{result} {}
  Rewrite(const Node& node) : results(node.results()) {}
  Rewrite(std::vector<Value*> results) : results(std::move(results)) {}

  std::vector<Value*> results;
  std::string_view reason;
};

// The reason is a literal. It reaches the user who asks why a pass did nothing.
inline Rewrite decline(std::string_view reason) {
  Rewrite none(std::vector<Value*>{});
  none.reason = reason;
  return none;
}

// When rules run. Those of kRecognise, kSimplify and kMove stay active through the later of these three.
enum class Phase : uint8_t {
  kInterface,
  kRecognise,  // Folding, and patterns of many operators, before other rules take those apart.
  kLayout,
  kSimplify,
  kMove,      // What pays only if nothing simpler applies.
  kFinish,    // What other rules would undo or could not read.
  kStore,     // How constants are stored, and the order of operators.
  kDescribe,  // Metadata about the finished model.
};

// The tensors that a rule is right for.
enum class Tensors : uint8_t {
  kFloat,    // Matched operators give float32, and matched constants are dense float32.
  kOneGrid,  // Matched operators read and give one type, with one scale if it is quantized.
  kAny,      // The rule looks for itself.
};

// A rule reads a match and builds a replacement; it never edits what is there. The rewriter does the rest:
//
// - Before the rule is asked: the tensors are as `tensors` says, and no matched operator has effects. Each
//   but the root has no fused activation, is read only inside the match, and is no graph output.
// - After: the root's fused activation is applied to the replacement, which must then have the type, shape
//   and quantization of what it replaces, and takes its name. What is left unread is erased.
// - If the rule declines or fails with an Error, what it built is taken back.
struct Rule {
  std::string_view name;  // A literal.
  std::string pattern;
  std::function<Rewrite(const Match&, Builder&)> rewrite;
  Phase phase = Phase::kSimplify;
  Tensors tensors = Tensors::kFloat;

  // Ways to opt out of a guard. The lists hold labels of the pattern.
  std::vector<std::string_view> may_be_shared;     // These stay if something else reads them.
  std::vector<std::string_view> may_be_activated;  // The rule sees to their fused activations.
  bool keeps_activation = false;                   // The replacement already has the root's.
  bool may_have_effects = false;
  bool needs_check = true;  // False if running both sides could tell nothing, as when a kernel is the rule.
};

}  // namespace circlet
