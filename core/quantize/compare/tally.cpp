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
  statistics.merge(later.statistics);
}

NamedArrays Tally::to_arrays() const {
  NamedArrays arrays = statistics.to_arrays();
  const Bytes sums(errors);
  arrays["errors"] = {{Element::UINT8, {static_cast<int>(sums.size())}}, sums};
  arrays["sample_sqnr"] = Tensor::list(sample_sqnr);
  arrays["points"] = Tensor::list(points);
  arrays["labels"] = Tensor::list(std::vector{labels, right[0], right[1]});
  return arrays;
}

Tally Tally::from_arrays(const NamedArrays& arrays) {
  const Bytes& sums = arrays.at("errors").data;
  const std::vector<int64_t> counts = arrays.at("labels").integers();
  Tally tally{std::vector<ErrorSums>(sums.size() / sizeof(ErrorSums)),
              arrays.at("sample_sqnr").reals(),
              arrays.at("points").reals(),
              counts.at(0),
              {counts.at(1), counts.at(2)},
              Statistics::from_arrays(arrays)};
  std::copy_n(sums.data(), tally.errors.size() * sizeof(ErrorSums),
              reinterpret_cast<uint8_t*>(tally.errors.data()));
  return tally;
}

}  // namespace circlet
