#include "quantize/conversions.h"

#include <cmath>

#include "quantize/grid.h"
#include "support/text.h"

namespace circlet {
namespace {

Value& quantized_tensor(Module& module, const std::string& name) {
  for (Graph& graph : module.graphs) {
    Value* const value = graph.find(name);
    if (!value) continue;
    require(is_integer(value->type.element), "tensor {} is {}, which has no scale; quantize the model first",
            quote(name), name_of(value->type.element));
    return *value;
  }
  fail("the model has no tensor {}", quote(name));
}

void require_code(int64_t zero_point, const Value& value) {
  const auto [lowest, highest] = code_range(value.type.element);
  require(zero_point >= lowest && zero_point <= highest,
          "tensor {} is {}, so its zero point must be from {} to {}, not {}", quote(value.name),
          name_of(value.type.element), lowest, highest, zero_point);
}

}  // namespace

Module requantize(const Module& module) {
  Module result = module;
  bool has_int8 = false;
  for (Graph& graph : result.graphs) {
    for (Value& value : graph.values()) {
      if (value.shape().rank() == 1) value.type.quantization.axis = 0;
      if (value.type.element != Element::INT8 || !value.type.is_quantized()) continue;
      require(!value.type.quantization.blocks && !value.stored.huffman_coded,
              "tensor {} is in blocks or compressed, and has no uint8 form", quote(value.name));
      has_int8 = true;
      if (!value.data) {
        value.type = with_other_sign(value.type);
        continue;
      }
      const Tensor codes = with_other_sign(Tensor{value.type, *value.data});
      value.type = codes.type;
      value.data = codes.data;
    }
  }
  require(has_int8, "the model has no int8 tensor to turn into uint8");
  result.finish_edit();
  return result;
}

Module force_quantization(const Module& module, const std::string& tensor, float scale, int64_t zero_point) {
  Module result = module;
  Value& value = quantized_tensor(result, tensor);
  require(std::isnormal(scale) && scale > 0, "the scale of {} must be above 0, not {}", quote(tensor), scale);
  require_code(zero_point, value);
  value.type.quantization = {{scale}, {zero_point}};
  return result;
}

Module copy_quantization(const Module& module, const std::string& source, const std::string& destination) {
  Module result = module;
  const Value& from = quantized_tensor(result, source);
  Value& to = quantized_tensor(result, destination);
  const Quantization& grids = from.type.quantization;
  require(!grids.scale.empty(), "tensor {} has no scale to copy", quote(source));
  require(!grids.is_per_channel() ||
              (grids.axis < to.shape().rank() && to.shape()[grids.axis] == std::ssize(grids.scale)),
          "tensor {} has {} scales along axis {}, which do not fit {}, {}", quote(source), grids.scale.size(),
          grids.axis, quote(destination), to_string(to.type));
  for (const int64_t zero_point : grids.zero_point) require_code(zero_point, to);
  to.type.quantization = grids;
  return result;
}

}  // namespace circlet
