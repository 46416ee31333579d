// The model's inputs and outputs change on purpose.
#include <algorithm>

#include "ir/inference.h"
#include "passes/layout.h"
#include "passes/pass.h"
#include "support/text.h"

namespace circlet {
namespace {

// The main graph, and those that a signature offers. Other subgraphs must keep fitting their callers.
bool is_entry(const Module& module, const Graph& graph) {
  return &graph == &module.main() ||
         std::ranges::contains(module.signatures, &graph - module.graphs.data(), &Signature::graph);
}

// TFLite's metadata describes the old inputs and outputs.
void note_change(Transformation& pass) {
  std::erase_if(pass.module.metadata, [](const Metadata& entry) { return entry.name == "TFLITE_METADATA"; });
  ++pass.edits;
}

void fix_batch(Transformation& pass, Graph& graph) {
  if (!is_entry(pass.module, graph)) return;
  const int edits = pass.edits;
  for (Value* input : graph.inputs()) {
    if (input->shape().empty() || input->shape()[0] != kDynamic) continue;
    input->type.shape[0] = 1;
    input->stored.shape.clear();
    ++pass.edits;
  }
  if (pass.edits == edits) return;
  infer_shapes(graph);
  for (Value& value : graph.values()) value.stored.shape.clear();
}

void change_outputs(Transformation& pass, Graph& graph) {
  if (&graph != &pass.module.main()) return;
  std::vector<Value*> outputs;
  std::vector<Signature::Alias> aliases;
  for (const std::string& name : items_of(pass.flags, "change_outputs")) {
    aliases.push_back({name, static_cast<int>(outputs.size())});
    require(outputs.emplace_back(graph.find(name)) != nullptr,
            "there is no tensor {}; convert the model to .cir to see the names", quote(name));
    require(std::ranges::count(outputs, outputs.back()) == 1, "{} is named twice", quote(name));
  }
  graph.set_outputs(std::move(outputs));
  for (Signature& signature : pass.module.signatures) {
    if (signature.graph == 0) signature.outputs = aliases;
  }
  note_change(pass);
}

bool is_image(const Value& value) {
  return value.shape().rank() == 4 && !value.type.quantization.is_per_channel();
}

void transpose_inputs(Transformation& pass, Graph& graph) {
  if (!is_entry(pass.module, graph)) return;
  std::vector<Value*> inputs = graph.inputs();
  for (Value*& input : inputs) {
    if (!is_image(*input)) continue;
    Value& old = *input;
    input = &graph.add_value(old.name, old.type.with_shape(permuted(old.shape(), kToChannelsLast)));
    Builder build(graph, old.name, graph.nodes().empty() ? nullptr : &graph.nodes().front());
    graph.replace_all_uses(old, *build.transpose(input, inverse(kToChannelsLast)));
    note_change(pass);
  }
  graph.set_inputs(std::move(inputs));
}

void transpose_outputs(Transformation& pass, Graph& graph) {
  for (int position = 0; is_entry(pass.module, graph) && position < std::ssize(graph.outputs()); ++position) {
    Value& old = *graph.outputs()[position];
    if (!is_image(old)) continue;
    Value& output = *Builder(graph, old.name).transpose(&old, kToChannelsLast);
    if (!old.is_input()) std::swap(output.name, old.name);
    graph.set_output(position, output);
    note_change(pass);
  }
}

const Pass kPassesForInterface[]{
    {.name = "dynamic_batch_to_single_batch",
     .summary = "Fixes a dynamic first size of each input at 1.",
     .changes = Pass::Changes::kInterface,
     .transform = fix_batch,
     .phase = Phase::kInterface},
    {.name = "change_outputs",
     .summary = "Makes the listed tensors the model's outputs.",
     .changes = Pass::Changes::kInterface,
     .argument = "NAMES",
     .transform = change_outputs,
     .phase = Phase::kInterface},
    {.name = "nchw_to_nhwc_input_shape",
     .summary = "Makes the model take its inputs of rank 4 as NHWC instead of NCHW.",
     .changes = Pass::Changes::kInterface,
     .transform = transpose_inputs,
     .phase = Phase::kInterface},
    {.name = "nchw_to_nhwc_output_shape",
     .summary = "Makes the model give its outputs of rank 4 as NHWC instead of NCHW.",
     .changes = Pass::Changes::kInterface,
     .transform = transpose_outputs,
     .phase = Phase::kInterface},
};

}  // namespace
}  // namespace circlet
