#pragma once

#include "quantize/calibrated_graph.h"

// Floor, a cast to integers and a test for equality turn the least error at a whole number into a large one:
// 1 is rounded to 0.988, and then to 0.
namespace circlet {

// By value id: whether whole numbers must be exact on the value's grid.
std::vector<bool> whole_number_values(const CalibratedGraph& subject);

// Whether the range of the tensor holds more whole numbers than the type has codes.
bool outnumber_codes(const TensorStatistics& tensor, Element element);

}  // namespace circlet
