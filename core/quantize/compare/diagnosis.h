#pragma once

#include "quantize/compare/comparison.h"
#include "quantize/statistics.h"

// Why a quantized model has lost accuracy, and what to do. Each cause is told once, where it is worst. The
// statistics are those of the float model.
namespace circlet {

// With the statistics that calibrated it. Leaves out what the quantizer's own notes say.
std::vector<Diagnosis> diagnose_calibration(const Module& original, const Statistics& statistics,
                                            const Module& quantized);

// With the statistics of the samples that the two were compared on.
std::vector<Diagnosis> diagnose_comparison(const Module& first, const Statistics& statistics,
                                           const Module& second, const Comparison& comparison);

}  // namespace circlet
