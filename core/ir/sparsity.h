#pragma once

#include <functional>

#include "ir/tensor.h"

namespace circlet {

// Calls `visit` with the dense position of each stored value, in storage order.
// Fails if the levels contradict the shape, each other or the length of the data.
void for_each_stored(const Tensor& sparse, const std::function<void(int64_t)>& visit);

// What is not stored becomes zero bytes.
Tensor densify(const Tensor& sparse);

}  // namespace circlet
