// Conversion between element types. Quantization is disregarded: codes count as the integers that they are.
#include <cmath>

#include "ir/encoding.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

// Toward zero. NaN and what int64 cannot hold have no defined result, and become 0.
int64_t truncated(float real) { return std::abs(real) < 0x1p63F ? static_cast<int64_t>(real) : 0; }

Run cast(const Call& call) {
  const Type from{call.operand(0).element(), call.result().shape()};
  const Type to{call.result().element(), call.result().shape()};
  for (const Element element : {from.element, to.element}) {
    if (!is_float(element) && !is_integer(element) && element != Element::BOOL) {
      fail("{} is not supported here", name_of(element));
    }
  }
  std::vector<float> reals(is_float(from.element) || is_float(to.element) ? to.shape.count() : 0);
  std::vector<int64_t> integers(is_float(from.element) && is_float(to.element) ? 0 : to.shape.count());

  return [=, &input = call.operand(0), &result = call.result()] mutable {
    const bool to_bool = to.element == Element::BOOL;
    if (from.element == to.element) {
      std::copy_n(input.data, input.byte_size, result.data);
    } else if (is_float(to.element)) {
      decode_reals(from, input.data, reals);
      encode_reals(to, reals, result.data);
    } else if (is_float(from.element)) {
      decode_reals(from, input.data, reals);
      std::ranges::transform(reals, integers.begin(),
                             [&](float x) { return to_bool ? x != 0 : truncated(x); });
      encode_integers(to.element, integers, result.data);
    } else {
      decode_integers(from.element, input.data, integers);
      for (int64_t& integer : integers) integer = to_bool ? integer != 0 : integer;
      encode_integers(to.element, integers, result.data);
    }
  };
}

const Operator kCast{
    .code = Code::CAST,
    .operands = {"input"},
    .shape = same_shape,
    // Files may leave the options out, and then only the result tells.
    .element =
        [](const Call& call, int) {
          return call.node->results().empty() ? call.options().choice<Element>("out_data_type")
                                              : call.node->result().type.element;
        },
    .is_elementwise = true,
    .takes_stored_types = true,
    .kernel = cast,
};

}  // namespace
}  // namespace circlet
