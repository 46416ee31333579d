// The cases of tests/passes/golden/*.cir. A file holds many, each of this form:
//
//   ### Title
//   # optimize -O1 --flag --flag=value
//   # given float32[2] = [1, 2]     optional: one line an input; otherwise inputs are drawn
//   # gives float32[2] = [2, 4]     optional: one line an output, worked out by hand
//   ...the model...
//   # becomes
//   ...the result, in which `tensor w: TYPE` stands for any constant of that type...
//
// In place of `# becomes`, a case may end in `# stays: REASON`, in `# fails: MESSAGE`, or, where only the
// values matter, in `# changes`.
#pragma once

#include "harness/models.h"
#include "passes/optimize.h"

namespace circlet {

struct GoldenCase {
  std::string family;
  std::string title;
  std::string words;  // The flags as written.
  OptimizeSettings settings;
  std::vector<Tensor> given;
  std::vector<Tensor> gives;
  std::string before;
  std::string after;  // Empty if the model stays as it is.
  bool only_values_matter = false;
  std::string reason;
  std::string failure;
};

const std::vector<GoldenCase>& golden_cases();
void PrintTo(const GoldenCase& golden, std::ostream* out);

// "-O1 --flag --flag=value"
OptimizeSettings parse_settings(std::string_view words, bool verify = false);

}  // namespace circlet
