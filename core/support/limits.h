#pragma once

#include <cstdint>

// What Circlet refuses. docs/limits.md lists these for users.
namespace circlet::limits {

constexpr int kRank = 16;
constexpr int64_t kTensorBytes = (int64_t{1} << 31) - 1;
constexpr int kOperators = 1'000'000;
constexpr int kSubgraphNesting = 32;
constexpr int kLoopIterations = 1'000'000;

}  // namespace circlet::limits
