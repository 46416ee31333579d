#include "quantize/compare/recorder.h"

namespace circlet {

Recorder::Recorder(const Module& module, std::span<const Value* const> wanted)
    : graph_(module.main()), interpreter_(module, {this}) {
  for (const Value* value : wanted) tensors_[value] = value->is_constant() ? value->constant() : Tensor();
}

void Recorder::run(std::span<const Tensor> inputs) {
  require(inputs.size() == graph_.inputs().size(), "the model takes {} inputs, but got {}",
          graph_.inputs().size(), inputs.size());
  std::vector<Tensor> encoded;
  for (const Value* input : graph_.inputs()) {
    encoded.push_back(tensors_[input] = encoded_like(*input, inputs[encoded.size()]));
  }
  interpreter_.reset_state();
  const std::vector<Tensor> outputs = interpreter_.run(encoded);
  for (size_t i = 0; i < outputs.size(); ++i) tensors_[graph_.outputs()[i]] = outputs[i];
}

Tensor encoded_like(const Value& value, const Tensor& tensor) {
  if (tensor.type.same_encoding(value.type)) return tensor;
  const Type type = value.type.with_shape(tensor.shape());
  const bool are_whole =
      is_integer(type.element) && is_integer(tensor.type.element) && !tensor.type.is_quantized();
  // Plain integers that have the element type of a quantized input are its codes.
  if (are_whole && (!type.is_quantized() || type.element == tensor.type.element))
    return Tensor::from_integers(type, tensor.integers());
  return Tensor::from_reals(type, tensor.reals());
}

}  // namespace circlet
