#pragma once

#include "quantize/quantizer.h"

namespace circlet {

// One graph of a float model, with what calibration saw of it. Its names are unique.
struct CalibratedGraph {
  const Graph& graph;
  int index;
  const Statistics& statistics;

  std::string key_of(const Value& value) const { return statistics_key(index, value.name); }

  // Blank if nothing was recorded.
  const TensorStatistics& seen(const Value& value) const {
    static const TensorStatistics kBlank;
    const auto found = statistics.tensors.find(key_of(value));
    return found == statistics.tensors.end() ? kBlank : found->second;
  }
};

// For a note that names only the first of several tensors.
inline std::string and_more(size_t others) { return others == 0 ? "" : formatted(" and {} more", others); }

}  // namespace circlet
