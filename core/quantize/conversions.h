#pragma once

#include "ir/module.h"

// Edits to a model that is already quantized, or that says how it is to be. None needs data.
namespace circlet {

// A float model that rounds like the quantized one: each quantized activation is followed by a Quantize
// and a Dequantize, and constants are dequantized.
Module fake_quantize(const Module& module);

// From int8 to uint8: the same reals, with codes and zero points 128 higher.
Module requantize(const Module& module);

// These two change what a tensor's codes stand for, and neither its data nor the biases that depend on it.
Module force_quantization(const Module& module, const std::string& tensor, float scale, int64_t zero_point);
Module copy_quantization(const Module& module, const std::string& source, const std::string& destination);

// Turns a model with pairs of QuantizeLinear and DequantizeLinear, or of Quantize and Dequantize, into the
// integer model that they describe.
Module absorb_quantize_pairs(const Module& module);

}  // namespace circlet
