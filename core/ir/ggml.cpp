#include "ir/ggml.h"

#include <hwy/base.h>

#include <cstring>

#include "support/checked.h"

namespace circlet {
namespace {

constexpr int kGgmlBlock = 32;

bool has_nibbles(Element element) { return element == Element::GGML_Q4_0 || element == Element::GGML_Q4_1; }

// The scale; then Q4_1 has an offset, and Q8_1 a sum that decoding does not need.
int header_bytes(Element element) {
  return element == Element::GGML_Q4_0 || element == Element::GGML_Q8_0 ? 2 : 4;
}

float half_at(const uint8_t* bytes) {
  hwy::float16_t half;
  std::memcpy(&half, bytes, sizeof half);
  return hwy::F32FromF16(half);
}

}  // namespace

bool is_ggml(Element element) { return element >= Element::GGML_Q8_1 && element <= Element::GGML_Q4_0; }

int64_t ggml_byte_size(Element element, int64_t count) {
  const int code_bytes = has_nibbles(element) ? kGgmlBlock / 2 : kGgmlBlock;
  return checked_multiply(divide_up(count, kGgmlBlock), header_bytes(element) + code_bytes);
}

void decode_ggml(Element element, const uint8_t* blocks, std::span<float> reals) {
  const int64_t block_bytes = ggml_byte_size(element, kGgmlBlock);
  for (size_t start = 0; start < reals.size(); start += kGgmlBlock, blocks += block_bytes) {
    const float scale = half_at(blocks);
    const float offset = element == Element::GGML_Q4_0   ? -8 * scale
                         : element == Element::GGML_Q4_1 ? half_at(blocks + 2)
                                                         : 0;
    const uint8_t* codes = blocks + header_bytes(element);
    for (size_t i = 0; i < kGgmlBlock && start + i < reals.size(); ++i) {
      // The low nibbles are values 0..15 of the block, the high ones 16..31.
      const int code =
          has_nibbles(element) ? (codes[i % 16] >> (i / 16 * 4)) & 15 : static_cast<int8_t>(codes[i]);
      reals[start + i] = static_cast<float>(code) * scale + offset;
    }
  }
}

}  // namespace circlet
