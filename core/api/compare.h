#pragma once

#include "api/calls.h"
#include "quantize/compare/comparison.h"

namespace circlet::api {

// [{tensor, problem, remedy}]
Json json_of(const std::vector<Diagnosis>& diagnoses);

}  // namespace circlet::api
