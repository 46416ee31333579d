// QuantizeLinear and DequantizeLinear. In ONNX codes are plain integers; in Circle they carry their scale.
#include <algorithm>
#include <cmath>

#include "formats/onnx/converter.h"

namespace circlet::onnx {
namespace {

// The scale or the zero point, ready to broadcast against the input: for all of it, an axis, or blocks.
Array spread(const Source& n, int position) {
  const Array x = n.input(), parameter = cast(n.input(position), Element::FLOAT32);
  if (parameter.shape().count() == 1) return reshape(parameter, {});
  const int axis = x.axis(n.integer("axis", 1));
  if (n.integer("block_size", 0) == 0) return along(parameter, axis, x.rank());
  return gather(parameter, axis, indices_below(n.emitter, x.size(axis)) / n.count("block_size"));
}

Element code_element(const Source& n) {
  if (n.optional(2)) return n.input(2).element();
  return n.integer("output_dtype", 0) == 0 ? Element::UINT8 : element_for(n.integer("output_dtype"));
}

// The node's scales and zero points, if they are constants that codes of this type can have in Circle.
std::optional<Quantization> grid_of(const Source& n, Element element) {
  const Array x = n.input(), zero_points = n.optional(2);
  if (!reals(n.input(1)).is_constant() || (zero_points && !zero_points.is_constant()) || n.flag("block_size"))
    return std::nullopt;
  Quantization grid{n.input(1).constant("scale").reals()};
  grid.zero_point = zero_points ? n.integers("zero_point", 2) : std::vector<int64_t>(grid.scale.size());
  if (grid.scale.size() != 1) {
    grid.axis = x.stored_axis(n.integer("axis", 1));
    if (!x.is_constant() || x.value()->shape()[grid.axis] != std::ssize(grid.scale)) return std::nullopt;
  }
  const bool has_kernel =
      bits_of(element) == 8 || (element == Element::INT16 && grid.zero_point == std::vector<int64_t>{0});
  const bool is_sound =
      grid.zero_point.size() == grid.scale.size() &&
      std::ranges::all_of(grid.scale, [](float scale) { return std::isnormal(scale) && scale > 0; });
  return has_kernel && is_sound ? std::optional(grid) : std::nullopt;
}

// Plain integers, by ONNX's formula. A DequantizeLinear that follows finds the reals that they were made of.
Array quantize(const Source& n) {
  const Element element = code_element(n);
  require(is_integer(element) && bits_of(element) <= 16 && (bits_of(element) >= 8 || n.input().is_constant()),
          "codes of the type {} are not supported", name_of(element));
  const Array steps = apply(Code::ROUND, cast(n.input(), Element::FLOAT32) / spread(n, 1));
  const CodeRange range = code_range(element);
  const Array codes =
      cast(clamp(n.optional(2) ? steps + spread(n, 2) : steps, range.min, range.max), element);
  if (const std::optional<Quantization> grid = grid_of(n, element); grid && !codes.is_constant())
    n.emitter.workspace.quantized[codes.value()] = {n.input().value(), *grid};
  return codes;
}

Array dequantize(const Source& n) {
  const Array codes = n.input();
  require(is_integer(codes.element()), "codes of the type {} are not supported", name_of(codes.element()));
  const std::optional<Quantization> grid = grid_of(n, codes.element());
  // Weights keep their codes. A bias is folded, so that it can go into its layer.
  if (grid && codes.is_constant() && codes.rank() >= 2 && codes.shape().count() > 0) {
    Tensor stored = codes.value()->constant();
    stored.type.quantization = *grid;
    Builder build = n.emitter.builder();
    return codes.with(build.add(Code::DEQUANTIZE, {build.constant(stored, "codes")}));
  }
  const auto origin = n.emitter.workspace.quantized.find(codes.value());
  if (grid && origin != n.emitter.workspace.quantized.end() && grid->same_grid(origin->second.grid) &&
      origin->second.reals->type.element == Element::FLOAT32) {
    Value*& pair = origin->second.restored;
    if (!pair) {
      Value* input = origin->second.reals;
      Value* quantized =
          n.emitter.builder().add(Code::QUANTIZE, {input}, {codes.element(), input->shape(), *grid});
      pair = n.emitter.add(Code::DEQUANTIZE, {quantized});
    }
    return codes.with(pair);
  }
  const Array numbers = cast(codes, Element::FLOAT32);
  return (n.optional(2) ? numbers - spread(n, 2) : numbers) * spread(n, 1);
}

const Converter kConvertersForQuantization[]{
    {"QuantizeLinear", "axis block_size output_dtype precision=0|1 saturate", quantize},
    {"DequantizeLinear", "axis block_size output_dtype", dequantize},
};

}  // namespace
}  // namespace circlet::onnx
