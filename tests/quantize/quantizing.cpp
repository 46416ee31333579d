#include "quantize/quantizing.h"

#include "ir/verifier.h"
#include "quantize/calibrator.h"
#include "quantize/compare/comparator.h"

namespace circlet {

std::vector<Sample> random_samples(const Module& model, int count, float peak) {
  std::vector<Sample> samples;
  for (int seed = 1; seed <= count; ++seed) {
    for (Tensor& input : samples.emplace_back(random_inputs(model, seed))) {
      if (input.type.element != Element::FLOAT32) continue;
      std::vector<float> values = input.reals();
      for (float& value : values) value *= peak;
      input = Tensor::of(input.shape(), values);
    }
  }
  return samples;
}

std::vector<Sample> samples_of(std::initializer_list<const char*> tensors) {
  std::vector<Sample> samples;
  for (const char* text : tensors) samples.push_back({tensor(text)});
  return samples;
}

Quantized quantize_on(const Module& model, const std::vector<Sample>& samples,
                      const QuantizeSettings& settings) {
  QuantizationJob job(model, samples.empty() ? Statistics() : calibrate(model, samples), settings, samples);
  while (job.step()) {
  }
  verify(job.result().module);
  return job.result();
}

double sqnr_of(const Module& model, const Module& quantized, const std::vector<Sample>& samples) {
  return compare(model, quantized, samples).sqnr;
}

const Node& node_of(const Module& module, Code code) {
  const auto found = std::ranges::find(module.main().nodes(), code, &Node::code);
  require(found != module.main().nodes().end(), "there is no {} in\n{}", Opcode(code).name(),
          print_view(module));
  return *found;
}

int count_of(const Module& module, Code code) {
  return static_cast<int>(std::ranges::count(module.main().nodes(), code, &Node::code));
}

const Type& type_of(const Module& module, std::string_view tensor) {
  const Value* value = module.main().find(tensor);
  require(value != nullptr, "there is no {} in\n{}", tensor, print_view(module));
  return value->type;
}

float scale_of(const Module& module, std::string_view tensor) {
  return type_of(module, tensor).quantization.scale.at(0);
}

std::string notes_of(const Quantized& result, Note::Kind kind) {
  std::string text;
  for (const Note& note : result.notes) text += note.kind == kind ? note.text + "\n" : "";
  return text;
}

}  // namespace circlet
