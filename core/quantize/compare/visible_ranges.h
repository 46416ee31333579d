#pragma once

#include "quantize/needed_ranges.h"

namespace circlet {

// The quantizer clips on purpose what a tensor's readers cannot tell apart: values below 0 before a Relu,
// logits that Softmax turns to 0, the depth of a mask. That is no error.
class VisibleRanges {
 public:
  // Of a main graph.
  VisibleRanges(const Graph& graph, const Statistics& statistics);

  // Unbounded on a side where all that was seen matters.
  Range of(const Value& value) const;

 private:
  CalibratedGraph subject_;
  NeededRanges needed_;
};

}  // namespace circlet
