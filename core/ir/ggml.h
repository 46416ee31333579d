#pragma once

#include <span>

#include "ir/element.h"

// GGML weights: blocks of 32 values, each block with its own float16 scale in front.
namespace circlet {

bool is_ggml(Element element);
int64_t ggml_byte_size(Element element, int64_t count);
void decode_ggml(Element element, const uint8_t* blocks, std::span<float> reals);

}  // namespace circlet
