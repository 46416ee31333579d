#pragma once

#include <string>
#include <vector>

namespace circlet {

// What the optimiser did.
struct OptimizationReport {
  struct Fired {
    std::string rule;
    std::string pass;  // Empty for what is always done.
    int count = 0;
  };
  // Why a rule left an operator of the optimised model as it is.
  struct Declined {
    std::string rule;
    std::string pass;
    int graph = 0;
    int node = 0;        // Its id.
    std::string tensor;  // The name of its first result.
    std::string reason;
  };
  struct Size {
    int64_t operators = 0;
    int64_t weight_bytes = 0;
  };
  // A check that fails is an Error, so there is no such verdict.
  enum class Verdict : uint8_t { kPassed, kPartial, kSkipped };

  std::vector<Fired> fired;  // In the order of first firing.
  std::vector<Declined> declined;
  Size before;
  Size after;
  Verdict verdict = Verdict::kSkipped;
  std::string verdict_message;
};

}  // namespace circlet
