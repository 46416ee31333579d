// Steps between float and quantized tensors are dropped.
#include <cmath>

#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

Rewrite drop_round_trip(const Match& m, Builder& build) {
  return m["x"]->type.is_quantized() ? build.add(m.root(), {m["x"]}, m.type()) : m["x"];
}

Rewrite drop_first_round_trip(const Match& m, Builder& build) {
  const Node* layer = m["x"]->producer();
  if (!layer || (layer->code() != Code::FULLY_CONNECTED && layer->code() != Code::BATCH_MATMUL))
    return decline("it does not follow a FullyConnected or BatchMatMul");
  return build.add(m.root(), {build.add(m.node("second"), {m["x"]}, m["second"]->type)}, m.type());
}

bool covers(const RealRange& wide, const RealRange& narrow) {
  return wide.low <= narrow.low + narrow.step / 2 && wide.high >= narrow.high - narrow.step / 2;
}

// The inner step may go if it neither clamps nor rounds more than what comes before or after it.
Rewrite drop_inner_quantize(const Match& m, Builder& build) {
  const RealRange inner = real_range(m["inner"]->type);
  const auto loses_no_more_than = [&](const Type& type) {
    return type.is_quantized() && covers(inner, real_range(type)) &&
           inner.step <= std::min(real_range(type).step, real_range(m.type()).step);
  };
  const Type& source = m["x"]->type;
  const bool holds_source = source.is_quantized() && covers(inner, real_range(source)) &&
                            std::fmod(real_range(source).step, inner.step) == 0;
  if (!holds_source && !loses_no_more_than(m.type()) && !loses_no_more_than(source))
    return decline("the first Quantize clamps or rounds more than the second");
  return build.add(m.root(), {m["x"]}, m.type());
}

Rule dropping(std::string_view name, const char* pattern, Rewrite (*rewrite)(const Match&, Builder&)) {
  return {name, pattern, rewrite, Phase::kRecognise, Tensors::kAny, /*may_be_shared=*/{"inner"}};
}

const Pass kPassesForQuantization[]{
    {"remove_fakequant",
     "Removes FakeQuant, with its clamping and rounding.",
     0,
     {dropping("drop_fake_quant", "FAKE_QUANT(x)", pass_through)},
     Pass::Changes::kResults},
    {"remove_quantdequant",
     "Removes a Quantize and the Dequantize after it, with their clamping and rounding.",
     0,
     {dropping("drop_round_trip", "DEQUANTIZE(inner:QUANTIZE(x))", drop_round_trip)},
     Pass::Changes::kResults},
    {"remove_qdq_for_mpo",
     "Removes the first of two Quantize and Dequantize pairs after a matrix product.",
     0,
     {dropping("drop_first_round_trip", "DEQUANTIZE(second:QUANTIZE(inner:DEQUANTIZE(first:QUANTIZE(x))))",
               drop_first_round_trip)},
     Pass::Changes::kResults},
    {"remove_redundant_quantize",
     "Removes a Quantize that changes nothing, and the finer of two in a row, which may move a result by one "
     "step.",
     0,
     {dropping("drop_quantize", "QUANTIZE(x)", pass_through),
      dropping("drop_inner_quantize", "QUANTIZE(inner:QUANTIZE(x))", drop_inner_quantize)},
     Pass::Changes::kResults},
};

}  // namespace
}  // namespace circlet
