#include "kernels/folding.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace circlet::kernels {
namespace {

// Separate partial results fill vector registers, and lose less to rounding.
template <class T>
T fold_row(const T* input, ptrdiff_t count, T identity, const auto& combine) {
  constexpr int kPartials = std::is_integral_v<T> ? 1 : 16;
  std::array<T, kPartials> partials;
  partials.fill(identity);
  ptrdiff_t i = 0;
  for (; i + kPartials <= count; i += kPartials) {
    for (int lane = 0; lane < kPartials; ++lane) partials[lane] = combine(partials[lane], input[i + lane]);
  }
  T result = identity;
  for (int lane = 0; i > 0 && lane < kPartials; ++lane) result = combine(result, partials[lane]);
  for (; i < count; ++i) result = combine(result, input[i]);
  return result;
}

template <class T>
void fold_with(const LoopNest& nest, const T* input, std::span<T> output, T identity, const auto& combine) {
  std::ranges::fill(output, identity);
  const ptrdiff_t count = nest.columns.size;
  nest.for_each_row([&](Offsets at) {
    const T* __restrict row = input + at[0];
    T* __restrict results = output.data() + at[1];
    if (nest.columns.steps[1] == 0) {
      *results = combine(*results, fold_row(row, count, identity, combine));
    } else {
      for (ptrdiff_t i = 0; i < count; ++i) results[i] = combine(results[i], row[i]);
    }
  });
}

// Sums and products are computed as Wrapping.
template <class T, class Wrapping>
void fold_as(Fold kind, const LoopNest& nest, const T* input, std::span<T> output) {
  using Limits = std::numeric_limits<T>;
  switch (kind) {
    case Fold::kSum:
      return fold_with<T>(nest, input, output, 0, std::plus<Wrapping>());
    case Fold::kProduct:
      return fold_with<T>(nest, input, output, 1, std::multiplies<Wrapping>());
    case Fold::kMax:
      return fold_with<T>(nest, input, output, Limits::has_infinity ? -Limits::infinity() : Limits::min(),
                          [](T a, T b) { return a < b ? b : a; });
    case Fold::kMin:
      return fold_with<T>(nest, input, output, Limits::has_infinity ? Limits::infinity() : Limits::max(),
                          [](T a, T b) { return b < a ? b : a; });
  }
}

}  // namespace

void fold(Fold kind, const LoopNest& nest, const float* input, std::span<float> output) {
  fold_as<float, float>(kind, nest, input, output);
}

void fold(Fold kind, const LoopNest& nest, const int64_t* input, std::span<int64_t> output) {
  fold_as<int64_t, uint64_t>(kind, nest, input, output);
}

}  // namespace circlet::kernels
