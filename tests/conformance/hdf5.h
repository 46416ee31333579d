#pragma once

#include "ir/graph.h"

namespace circlet {

// The samples of one of ONE's data sets, as h5py writes them by default: old-style groups and contiguous
// data.
std::vector<std::vector<Tensor>> read_hdf5_samples(const Bytes& file, const Graph& graph);

}  // namespace circlet
