#pragma once

#include "api/calls.h"
#include "quantize/statistics.h"

namespace circlet::api {

// The request's "statistics".
Statistics& statistics_from(const Json& request);

}  // namespace circlet::api
