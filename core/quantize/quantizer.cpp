#include "quantize/quantizer.h"

#include "ops/layer_geometry.h"
#include "quantize/rewriting.h"
#include "quantize/runtimes.h"
#include "quantize/weights.h"

namespace circlet {

namespace {

// ONE's quantizer and interpreter have scales per channel for every layer, but its runtime does not.
void note_channel_scales(Quantized& result, const QuantizeSettings& settings) {
  for (const Node& node : result.module.main().nodes()) {
    if (settings.target != Target::kAny || !is_layer(node) ||
        !node.operand(1)->type.quantization.is_per_channel())
      continue;
    if (has_channel_scales(Target::kOne, node.code(), node.result().type.element)) continue;
    return result.notes.push_back({Note::Kind::kChoice, node.result().name,
                                   "onert misreads a FULLY_CONNECTED that has a scale for each "
                                   "channel; to run the model there, add --runtime one."});
  }
}

}  // namespace

Quantized quantize(const Module& module, const Statistics& statistics, const QuantizeSettings& settings,
                   const ChosenWeights& chosen) {
  const Requests requests(module, settings);
  Quantized result{module};
  bool has_work = false;
  for (int index = 0; index < std::ssize(module.graphs); ++index) {
    Graph& graph = result.module.graphs[index];
    make_names_unique(graph);
    // What calls a subgraph stays float, and so does the subgraph's interface.
    const std::vector<Element> inputs =
        index == 0 ? input_types(module, settings) : std::vector(graph.inputs().size(), Element::FLOAT32);
    const std::vector<Element> outputs =
        index == 0 ? output_types(module, settings) : std::vector(graph.outputs().size(), Element::FLOAT32);
    const CalibratedGraph subject{graph, index, statistics};
    const QuantizationPlan plan = plan_quantization(
        subject, settings, choose_precisions(subject, requests, settings, outputs, result.notes), inputs,
        outputs, result.notes);
    has_work |= std::ranges::any_of(
        plan.precisions, [](Precision precision) { return precision.weights != Element::FLOAT32; });
    apply_plan(graph, subject, plan, settings, chosen, result.notes);
  }
  if (!has_work)
    result.notes.push_back(
        {Note::Kind::kChoice, "",
         "No operator changed: each is quantized already, works on integers, or stays float."});
  result.module.finish_edit();
  note_channel_scales(result, settings);
  require_runnable(settings.target, result.module);
  return result;
}

Module round_weights(const Module& module, const QuantizeSettings& settings) {
  const Requests requests(module, settings);
  Module result = module;
  for (int index = 0; index < std::ssize(module.graphs); ++index) {
    Graph& graph = result.graphs[index];
    for (Node& node : graph.nodes()) {
      const Precision precision = requests.of(index, node);
      if (!is_layer(node) || precision.weights == Element::FLOAT32 ||
          !obstacle_to(precision, node, rules_for(settings)).empty())
        continue;
      Value& weights = *node.operand(1);
      if (weights.type.element != Element::FLOAT32) continue;
      const Tensor codes = round_layer(node, precision, {}, 0).codes;
      node.set_operand(1, &graph.add_constant(weights.name, as_floats(codes)));
      if (!codes.type.quantization.blocks) node.operand(1)->type.quantization = codes.type.quantization;
      if (node.options.has("weights_format")) node.options.set("weights_format", 0);
      graph.erase_if_unused(weights);
    }
  }
  result.finish_edit();
  return result;
}

}  // namespace circlet
