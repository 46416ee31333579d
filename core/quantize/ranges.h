#pragma once

#include "quantize/grid.h"
#include "quantize/settings.h"
#include "quantize/statistics.h"

namespace circlet {

// The least and the greatest element of all samples, masks aside. Empty if there was none.
Range observed_range(const TensorStatistics& tensor);
// The same, with masks and −FLT_MAX.
Range whole_range(const TensorStatistics& tensor);

// The range that codes of the given type should span.
Range choose_range(const TensorStatistics& tensor, const RangeSettings& settings, Element element);

}  // namespace circlet
