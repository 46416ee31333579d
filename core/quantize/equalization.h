#pragma once

#include "quantize/settings.h"
#include "quantize/statistics.h"

// Cross-layer equalisation. All channels of an activation share one scale, so a weak channel gets few codes.
// A layer can write it g times as large if its readers divide their weights by g: Relu(g·x) = g·Relu(x).
namespace circlet {

// Raises weak channels, never past the range that their tensor has anyway, and updates the statistics. On the
// calibration samples the float outputs stay the same. False if there was nothing to do.
bool equalize(Module& module, Statistics& statistics, const QuantizeSettings& settings);

}  // namespace circlet
