#pragma once

#include "ir/module.h"
#include "support/random.h"

// Changes that keep a file a valid FlatBuffer and break its meaning.
namespace circlet {

// Changes an operator, an option, an operand, a type or a constant.
void mutate_graph(Module& module, Random& random);

// Overwrites a number, shortens a list or drops a field. This reaches what a Module cannot hold: indices
// out of range, cycles, short buffers and negative sizes.
void mutate_tables(std::span<uint8_t> file, Random& random);

// Near `old`, or at the edge of a type.
inline int64_t troublesome_integer(int64_t old, Random& random) {
  static constexpr int64_t kEdges[]{0,     1,       -1,        2,         -2,        127,       255,
                                    65536, 1 << 30, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
  if (random.chance(0.4)) return random.pick(kEdges);
  return random.chance(0.5) ? random.integer(-4, 9) : old / 2 + random.integer(-1, 3);
}

}  // namespace circlet
