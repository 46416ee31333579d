#pragma once

#include "quantize/calibrated_graph.h"
#include "quantize/grid.h"

namespace circlet {

// The range that each float tensor's codes must span: what calibration chose, less what its readers cannot
// tell apart, and with just enough room below for a mask to work.
class NeededRanges {
 public:
  NeededRanges(const CalibratedGraph& subject, const RangeSettings& settings, Element element);

  // Of an activation, or of a constant in a data position. Fails, naming the tensor, unless it is finite.
  Range of(const Value& value) const;
  // Whether huge negative elements are to saturate at the bottom of that range.
  bool holds_masks(const Value& value) const { return entries_[value.id()].holds_masks; }

 private:
  struct Entry {
    Range range;
    bool holds_masks = false;
    float mask_level = 0;  // A mask works if it is at or below this.
  };

  void choose(const Value& value, bool is_maskable, bool is_shown);
  bool trims() const { return settings_.trim || settings_.method == RangeMethod::kAutomatic; }
  void settle(const Value& value);
  Range told_apart_by(const Node& reader, const Value& operand) const;
  float mask_level_for(const Node& reader, const Value& operand) const;

  const CalibratedGraph& subject_;
  const RangeSettings& settings_;
  Element element_;
  std::vector<Entry> entries_;  // By value id.
};

}  // namespace circlet
