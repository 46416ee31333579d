#include "passes/model_check.h"

#include <algorithm>
#include <cmath>

#include "interpreter/interpreter.h"
#include "passes/operands.h"
#include "passes/seeded_inputs.h"
#include "support/text.h"

namespace circlet {
namespace {

bool agree(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return false;
  if (!is_float(expected.type.element) && !expected.type.is_quantized()) return actual.data == expected.data;
  const Reals got = actual.reals();
  const Reals wanted = expected.reals();
  const float tolerance =
      1e-3F * finite_peak(wanted) + 1e-6F + 2 * finite_peak(expected.type.quantization.scale);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!(std::abs(got[i] - wanted[i]) <= tolerance)) return false;
  }
  return true;
}

std::vector<Tensor> seeded_inputs(const Graph& graph, const InputStyle& style, Random& random) {
  std::vector<Tensor> inputs;
  for (const Value* input : graph.inputs()) {
    Type type = input->type;
    std::ranges::replace(type.shape, kDynamic, style.dynamic_size);
    inputs.push_back(seeded_tensor(type, style, /*is_radicand=*/false, random));
  }
  return inputs;
}

bool is_sound(const Tensor& output) { return !is_float(output.type.element) || is_finite(output.reals()); }

}  // namespace

// A model with few inputs gets several samples.
std::optional<ModelCheck> ModelCheck::of(const Module& original) {
  Random random(1);
  for (const InputStyle& style : kInputStyles) {
    try {
      ModelCheck check;
      Interpreter interpreter(original);
      for (int64_t elements = 0; elements < 256 && check.samples_.size() < 8;) {
        Sample& sample = check.samples_.emplace_back(seeded_inputs(original.main(), style, random));
        sample.outputs = interpreter.run(sample.inputs);
        require(std::ranges::all_of(sample.outputs, is_sound), "an output is not finite");
        for (const Tensor& input : sample.inputs) elements += input.count();
      }
      return check;
    } catch (const Error&) {
      continue;  // Another style may suit it.
    }
  }
  return std::nullopt;
}

std::string ModelCheck::difference_of(const Module& other) const {
  try {
    Interpreter interpreter(other);
    for (const Sample& sample : samples_) {
      const std::vector<Tensor> outputs = interpreter.run(sample.inputs);
      for (size_t i = 0; i < outputs.size(); ++i)
        require(agree(outputs[i], sample.outputs[i]), "the output {} differs",
                quote(other.main().outputs()[i]->name));
    }
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace circlet
