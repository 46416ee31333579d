#pragma once

#include "quantize/job.h"

namespace circlet {

// An AVERAGE_POOL_2D must keep the scale of its input, although the average of a whole picture may span a
// small part of that range. Where it does, and has 8 bits, this makes it a MEAN, which has a scale of its
// own.
void global_pools_to_means(Draft& draft);

}  // namespace circlet
