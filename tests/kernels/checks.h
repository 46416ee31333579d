// Each tuned kernel against a plain loop, on seeded random shapes. The checks use no GoogleTest, so that
// they also run in WebAssembly, where the kernels are other instructions.
#pragma once

#include <cmath>
#include <vector>

#include "support/error.h"
#include "support/random.h"

namespace circlet::kernels {

// Tries one random case, and throws an Error if the kernel is wrong.
struct Check {
  const char* name;
  void (*try_case)(Random&);
  int cases = 200;

  void run() const {
    for (int seed = 0; seed < cases; ++seed) {
      Random random(seed);
      in_context([&] { return formatted("{}, seed {}", name, seed); }, [&] { try_case(random); });
    }
  }
};

std::vector<Check> layer_checks();
std::vector<Check> span_checks();
std::vector<Check> array_checks();

inline std::vector<Check> all_checks() {
  std::vector<Check> checks = layer_checks();
  for (const Check& check : span_checks()) checks.push_back(check);
  for (const Check& check : array_checks()) checks.push_back(check);
  return checks;
}

inline std::vector<float> random_floats(Random& random, size_t count, float limit = 1) {
  std::vector<float> values(count);
  for (float& value : values) value = random.real(-limit, limit);
  return values;
}

inline void require_near(double actual, double expected, double tolerance, size_t index) {
  if (actual == expected || std::abs(actual - expected) <= tolerance) return;
  require(std::isnan(actual) && std::isnan(expected), "element {} is {}, not {}", index, actual, expected);
}

}  // namespace circlet::kernels
