#include "kernels/columns.h"

#include "kernels/simd.h"

namespace circlet::kernels {
namespace {

template <int kRows>
void accumulate_rows(const float* rows, size_t columns, float* min, float* max, float* sum) {
  for_each_vector(columns, [=](size_t i, int lanes) {
    Floats least = load(min + i, lanes), most = load(max + i, lanes), total = load(sum + i, lanes);
    CIRCLET_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Floats x = load(rows + row * columns + i, lanes);
      least = lesser(x, least);
      most = greater(x, most);
      total += x;
    }
    store(least, min + i, lanes);
    store(most, max + i, lanes);
    store(total, sum + i, lanes);
  });
}

}  // namespace

void accumulate_columns(std::span<const float> values, size_t columns, float* min, float* max, float* sum) {
  constexpr int kRows = 8;
  constexpr size_t kBlockFloats = 32 * 1024;
  // The last block goes first: whoever wrote the values has left it in cache, and the next reader wants the
  // first.
  const size_t band = kRows * columns, block = std::max<size_t>(1, kBlockFloats / band) * band;
  const size_t whole = values.size() / band * band;
  for (size_t end = whole; end > 0; end -= std::min(end, block)) {
    for (size_t at = end - std::min(end, block); at < end; at += band) {
      accumulate_rows<kRows>(&values[at], columns, min, max, sum);
    }
  }
  values = values.subspan(whole);
  while (!values.empty()) {
    const size_t length = std::min(columns, values.size());
    accumulate_rows<1>(values.data(), length, min, max, sum);
    values = values.subspan(length);
  }
}

}  // namespace circlet::kernels
