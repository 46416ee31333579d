#pragma once

#include "passes/rule.h"

namespace circlet {

// Why a match may not be rewritten. The reason continues a sentence about the operator.
struct Objection {
  const Node* node;
  std::string_view reason;
};

// The guards of Rule that come before the rule is asked.
std::optional<Objection> objection_to(const Match& match, const Rule& rule);

}  // namespace circlet
