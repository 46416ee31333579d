// Ways in which two models can be alike.
#pragma once

#include "harness/models.h"

namespace circlet {

// The same operators, options, types and constants, connected alike. Inner names and the order of execution
// do not count. A tensor of `expected` that has neither data nor a producer stands for any constant.
testing::AssertionResult has_same_structure(const Module& actual, const Module& expected);

// The names, order, types, shapes and quantization of all inputs and outputs, and the signatures.
testing::AssertionResult has_same_interface(const Module& actual, const Module& expected);

// Like random_inputs, but floats are in [−8, 8), which reaches both ends of a Relu6.
std::vector<Tensor> wide_inputs(const Module& module, uint64_t seed, int dynamic_size);

}  // namespace circlet
