#include "ops/codes.h"

#include <cmath>

#include "ir/encoding.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

Run convert_through_reals(const Call& call) {
  const Slot &input = call.operand(0), &output = call.result();
  if (output.element() == Element::FLOAT32) return [&] { read_reals(input, output.values<float>()); };
  if (input.element() == Element::FLOAT32) return [&] { write_reals(input.values<float>(), output); };
  return [&, reals = std::vector<float>(input.count())] mutable {
    read_reals(input, reals);
    write_reals(reals, output);
  };
}

Operator conversion(Code code, Operator::ElementRule element) {
  return {.code = code,
          .operands = {"input"},
          .shape = same_shape,
          .element = element,
          .takes_stored_types = true,
          .kernel = convert_through_reals};
}

const Operator kQuantize = conversion(Code::QUANTIZE, nullptr);
const Operator kDequantize = conversion(Code::DEQUANTIZE, always<Element::FLOAT32>);

std::optional<kernels::Encoding> channel_encoding(const Type& type, size_t channel) {
  const Quantization& grid = type.quantization;
  if (channel >= grid.scale.size() || grid.blocks || grid.custom || grid.mx_axis) return std::nullopt;
  kernels::Encoding encoding{.scale = grid.scale[channel]};
  switch (type.element) {
    case Element::UINT8:
      encoding.type = kernels::CodeType::kUint8;
      break;
    case Element::INT8:
      encoding.type = kernels::CodeType::kInt8;
      break;
    case Element::INT16:
      encoding.type = kernels::CodeType::kInt16;
      break;
    default:
      return std::nullopt;
  }
  const int64_t zero_point = grid.zero_point_at(channel);
  const CodeRange codes = code_range(type.element);
  if (zero_point < codes.min || zero_point > codes.max) return std::nullopt;
  if (!std::isfinite(encoding.scale) || encoding.scale <= 0) return std::nullopt;
  encoding.zero_point = static_cast<int>(zero_point);
  return encoding;
}

// The encoding of each channel, and how many elements in a row share one. Empty unless all are sound.
struct ChannelEncodings {
  explicit ChannelEncodings(const Type& type) {
    const Quantization& grid = type.quantization;
    for (size_t channel = 0; const auto encoding = channel_encoding(type, channel); ++channel)
      all.push_back(*encoding);
    if (all.size() < grid.scale.size()) all.clear();
    if (all.size() > 1) run = type.shape.count(type.shape.axis(grid.axis) + 1, type.shape.rank());
  }

  std::vector<kernels::Encoding> all;
  size_t run = 1;
};

}  // namespace

std::optional<kernels::Encoding> encoding_of(const Type& type) {
  return type.quantization.is_per_channel() ? std::nullopt : channel_encoding(type, 0);
}

void read_reals(const Type& type, const uint8_t* bytes, std::span<float> reals) {
  if (const auto encoding = encoding_of(type))
    return kernels::dequantize(bytes, reals.size(), *encoding, reals.data());
  const auto [all, run] = ChannelEncodings(type);
  all.empty() ? decode_reals(type, bytes, reals)
              : kernels::dequantize(bytes, reals.size(), all, run, reals.data());
}

void write_reals(const Type& type, std::span<const float> reals, uint8_t* bytes) {
  if (const auto encoding = encoding_of(type))
    return kernels::quantize(reals.data(), reals.size(), *encoding, bytes);
  const auto [all, run] = ChannelEncodings(type);
  all.empty() ? encode_reals(type, reals, bytes)
              : kernels::quantize(reals.data(), reals.size(), all, run, bytes);
}

}  // namespace circlet
