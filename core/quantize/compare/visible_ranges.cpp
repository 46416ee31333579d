#include "quantize/compare/visible_ranges.h"

#include <cmath>

#include "quantize/ranges.h"

namespace circlet {
namespace {

constexpr RangeSettings kTrimmedExtremes{.method = RangeMethod::kMinMax, .trim = true};

}  // namespace

VisibleRanges::VisibleRanges(const Graph& graph, const Statistics& statistics)
    : subject_{graph, 0, statistics}, needed_(subject_, kTrimmedExtremes, Element::INT8) {}

Range VisibleRanges::of(const Value& value) const {
  Range visible = Range::everything();
  const TensorStatistics& seen = subject_.seen(value);
  const Range observed = observed_range(seen), whole = whole_range(seen);
  if (observed.is_empty() || !std::isfinite(observed.width())) return visible;
  const Range needed = needed_.of(value);
  if (needed.min > whole.min) visible.min = needed.min;
  if (needed.max < whole.max) visible.max = needed.max;
  return visible;
}

}  // namespace circlet
