#include "quantize/compare/tally.h"

#include <algorithm>

namespace circlet {

void Tally::merge(const Tally& later) {
  if (errors.empty()) errors.resize(later.errors.size());
  require(errors.size() == later.errors.size(), "these results are of another comparison");
  for (size_t i = 0; i < errors.size(); ++i) errors[i].merge(later.errors[i]);
  if (sample_sqnr.size() < kPlottedSamples) points.append_range(later.points);
  sample_sqnr.append_range(later.sample_sqnr);
  labels += later.labels;
  right[0] += later.right[0];
  right[1] += later.right[1];
}

std::vector<Tensor> Tally::to_arrays() const {
  const Bytes sums(errors);
  return {Tensor{{Element::UINT8, {static_cast<int>(sums.size())}}, sums}, Tensor::list(sample_sqnr),
          Tensor::list(points), Tensor::list(std::vector{labels, right[0], right[1]})};
}

Tally Tally::from_arrays(std::span<const Tensor> arrays) {
  require(arrays.size() == 4 && arrays[3].count() == 3, "these are not the results of a comparison");
  const std::vector<int64_t> counts = arrays[3].integers();
  Tally tally{std::vector<ErrorSums>(arrays[0].data.size() / sizeof(ErrorSums)),
              arrays[1].reals(),
              arrays[2].reals(),
              counts[0],
              {counts[1], counts[2]}};
  std::ranges::copy(arrays[0].data.span().first(tally.errors.size() * sizeof(ErrorSums)),
                    reinterpret_cast<uint8_t*>(tally.errors.data()));
  return tally;
}

}  // namespace circlet
