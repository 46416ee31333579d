#include "quantize/gptq/ggml_blocks.h"

#include "ir/encoding.h"

namespace circlet {
namespace {

constexpr int kBlock = 32;

bool fits_ggml(const Value& value) {
  const BlockGrid* blocks = value.type.quantization.blocks.get();
  return value.is_constant() && blocks && blocks->size == kBlock && !blocks->zero_points &&
         blocks->scales.tensor.type.element == Element::FLOAT16 &&
         (value.type.element == Element::INT4 || value.type.element == Element::INT8);
}

// A block is its scale and then its codes. Those of Q4_0 are 8 higher, with 0..15 in the low nibbles.
Tensor as_ggml(const Tensor& weights) {
  const Element element = weights.type.element;
  const size_t code_bytes = kBlock * bits_of(element) / 8;
  const Bytes& scales = weights.type.quantization.blocks->scales.tensor.data;
  std::vector<uint8_t> bytes;
  bytes.reserve(scales.size() + weights.data.size());
  std::array<int64_t, kBlock> codes{};
  for (size_t block = 0; block < scales.size() / 2; ++block) {
    bytes.append_range(scales.span().subspan(2 * block, 2));
    decode_integers(element, weights.data.data() + block * code_bytes, codes);
    for (size_t i = 0; i < code_bytes; ++i) {
      bytes.push_back(element == Element::INT8 ? codes[i] : codes[i] + 8 + 16 * (codes[i + 16] + 8));
    }
  }
  return {{element == Element::INT8 ? Element::GGML_Q8_0 : Element::GGML_Q4_0, weights.shape()},
          Bytes(std::move(bytes))};
}

}  // namespace

void store_blocks_as_ggml(Module& module) {
  for (Graph& graph : module.graphs) {
    for (Value& value : graph.values()) {
      if (!fits_ggml(value)) continue;
      const Tensor stored = as_ggml(value.constant());
      value.type = stored.type;
      value.data = stored.data;
    }
  }
}

}  // namespace circlet
