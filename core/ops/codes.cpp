#include "ops/codes.h"

#include <cmath>

#include "ir/encoding.h"
#include "ir/operator.h"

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
          .shape = [](const Call& call) { return std::vector<Shape>{call.operand(0).shape()}; },
          .element = element,
          .takes_stored_types = true,
          .kernel = convert_through_reals};
}

const Operator kQuantize = conversion(Code::QUANTIZE, nullptr);
const Operator kDequantize = conversion(Code::DEQUANTIZE, [](const Call&, int) { return Element::FLOAT32; });

}  // namespace

std::optional<kernels::Encoding> encoding_of(const Type& type) {
  const Quantization& grid = type.quantization;
  if (grid.scale.size() != 1 || grid.blocks || grid.custom || grid.mx_axis) return std::nullopt;
  kernels::Encoding encoding{.scale = grid.scale[0]};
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
  const int64_t zero_point = grid.zero_point_at(0);
  const CodeRange codes = code_range(type.element);
  if (zero_point < codes.min || zero_point > codes.max) return std::nullopt;
  if (!std::isfinite(encoding.scale) || encoding.scale <= 0) return std::nullopt;
  encoding.zero_point = static_cast<int>(zero_point);
  return encoding;
}

void read_reals(const Slot& slot, std::span<float> reals) {
  const auto encoding = encoding_of(slot.type);
  encoding ? kernels::dequantize(slot.data, reals.size(), *encoding, reals.data())
           : decode_reals(slot.type, slot.data, reals);
}

void write_reals(std::span<const float> reals, const Slot& slot) {
  const auto encoding = encoding_of(slot.type);
  encoding ? kernels::quantize(reals.data(), reals.size(), *encoding, slot.data)
           : encode_reals(slot.type, reals, slot.data);
}

}  // namespace circlet
