// An operator whose operands come from Dequantize, and whose results go to Quantize, can work on the codes.
#include "interpreter/folding.h"
#include "ir/region.h"
#include "ops/activation.h"
#include "ops/custom_options.h"
#include "ops/layer_geometry.h"
#include "quantize/conversions.h"
#include "quantize/operands.h"
#include "quantize/rewriting.h"
#include "quantize/runtimes.h"
#include "quantize/weights.h"

namespace circlet {
namespace {

// ONE's importer leaves ONNX's two operators as custom ones, with the grid as operands.
void replace_custom_conversion(Graph& graph, Node& node) {
  const bool quantizes = node.opcode.custom_name() == "ONNXQuantizeLinear";
  require(node.operand(0) && node.operand(1), "it needs an input and a scale");
  Value &input = *node.operand(0), &result = node.result(), &codes = quantizes ? result : input;
  Quantization grids{node.operand(1)->constant().reals()};
  grids.zero_point =
      node.operand(2) ? node.operand(2)->constant().integers() : std::vector<int64_t>(grids.scale.size());
  if (grids.is_per_channel()) grids.axis = codes.shape().axis(CustomOptions(node).integer("axis", 1));
  require(is_integer(codes.type.element) &&
              grids.scale.size() == (grids.is_per_channel() ? codes.shape()[grids.axis] : 1),
          "its {} scales do not fit {}", grids.scale.size(), to_string(codes.type));
  require(!codes.type.is_quantized() || codes.type.quantization.same_grid(grids),
          "its codes have another scale or zero point elsewhere");
  codes.type.quantization = grids;
  Node* const next = graph.node_after(node);
  graph.erase(node);
  graph.add_node(quantizes ? Code::QUANTIZE : Code::DEQUANTIZE, {&input}, {&result}, next);
}

bool commutes_with_rounding(const Node& node) {
  return clamp_of(node.code()) || (picks_elements(node) && node.results().size() == 1);
}

class PairReader {
 public:
  PairReader(Graph& graph, const CalibratedGraph& subject) : graph_(graph), subject_(subject) {}

  // Makes each dequantized constant a float one, remembering its codes.
  void fold_constants() {
    std::vector<std::pair<Node*, Tensor>> found;
    ConstantFolder folder;
    for (Node& node : graph_.nodes()) {
      if (node.code() != Code::DEQUANTIZE || !node.operand(0)->type.is_quantized()) continue;
      if (const std::optional<Tensor>& codes = folder.value_of(*node.operand(0)))
        found.emplace_back(&node, *codes);
    }
    for (const auto& [node, codes] : found) {
      Value& reals = node->result();
      graph_.erase(*node);
      reals.data = as_floats(codes).data;
      codes_[reals.id()] = codes;
    }
    remove_dead_code(graph_);
  }

  QuantizationPlan plan(ChosenWeights& chosen) {
    plan_ = {std::vector<Precision>(graph_.node_id_limit()),
             std::vector<std::vector<Coding>>(graph_.node_id_limit()),
             std::vector<Coding>(graph_.value_id_limit()), std::vector<Coding>(graph_.outputs().size())};
    wanted_.resize(graph_.value_id_limit());
    for (const Node& node : graph_.nodes() | std::views::reverse) {
      const bool passes_back = commutes_with_rounding(node) && !wanted_[node.result().id()].is_float();
      if (node.code() != Code::QUANTIZE && !passes_back) continue;
      for (const Value* operand : node.operands()) {
        if (operand && has_one_reader(*operand))
          wanted_[operand->id()] = passes_back ? wanted_[node.result().id()] : Coding::of(node.result().type);
      }
    }
    for (const Node& node : graph_.nodes()) plan_node(node, chosen);
    return plan_;
  }

 private:
  Coding coding_of(const Value& value) const {
    if (const auto found = codes_.find(value.id()); found != codes_.end())
      return Coding::of(found->second.type);
    const Node* producer = value.producer();
    return producer && producer->code() == Code::DEQUANTIZE ? Coding::of(producer->operand(0)->type)
                                                            : plan_.writes[value.id()];
  }

  // The model's own codes, if they have one grid, or one for each output channel.
  std::optional<Tensor> weight_codes(const Node& layer, Element activations) const {
    const auto found = codes_.find(layer.operand(1)->id());
    if (found == codes_.end()) return std::nullopt;
    const Type& type = found->second.type;
    if (type.quantization.is_per_channel() &&
        type.quantization.axis != definition_of(layer).operand_at(1).channel_axis)
      return std::nullopt;
    const bool differ_in_sign =
        bits_of(activations) == 8 && bits_of(type.element) == 8 && type.element != activations;
    return differ_in_sign ? with_other_sign(found->second) : found->second;
  }

  // Leaves the node float unless the model gives, or implies, a grid for each of its tensors.
  void plan_node(const Node& node, ChosenWeights& chosen) {
    const std::vector<Value*> operands = activation_operands(node);
    if (operands.empty() ||
        std::ranges::any_of(operands, [&](const Value* operand) { return coding_of(*operand).is_float(); }))
      return;
    const Coding first = coding_of(*operands[0]);
    Coding written = node.results().empty() ? Coding{} : wanted_[node.result().id()];
    const bool keeps_grid = (commutes_with_rounding(node) || role_of(node) == Role::kMovesValues) &&
                            data_positions(node).size() == 1;
    if (keeps_grid && (shares_range(node) || written.is_float())) written = first;
    const Element element = written.element;
    const Target rules = element == Element::INT8 ? Target::kLiteRt : Target::kAny;
    const auto is_real = [](const Value* result) { return is_activation(*result); };
    if (written.is_float() || !std::ranges::all_of(node.results(), is_real) ||
        !obstacle_to({element}, node, rules).empty())
      return;
    if (const std::optional<Grid> fixed = fixed_grid(rules, role_of(node), element)) written.grid = *fixed;

    plan_.precisions[node.id()] = {element, element};
    if (is_layer(node)) {
      if (const std::optional<Tensor> codes = weight_codes(node, element))
        chosen[subject_.key_of(node.result())] = {*codes};
    }
    for (const Value* result : node.results()) plan_.writes[result->id()] = written;
    std::vector<Coding>& reads = plan_.reads[node.id()];
    reads.resize(node.operands().size());
    for (const int position : data_positions(node))
      reads[position] = shares_range(node) ? written : read_as(*node.operand(position), element);
  }

  Coding read_as(const Value& operand, Element element) const {
    const Coding own = coding_of(operand);
    if (own.element == element) return own;
    if (operand.is_constant()) return {element, activation_grid(Range::of(operand.constant()), element)};
    return {element, activation_grid(own.range(), element)};
  }

  Graph& graph_;
  const CalibratedGraph& subject_;
  std::map<int, Tensor> codes_;  // Of folded constants, by value id.
  std::vector<Coding> wanted_;   // By value id: what it is rounded to before anything tells the difference.
  QuantizationPlan plan_;
};

}  // namespace

Module absorb_quantize_pairs(const Module& module) {
  Module result = module;
  const Statistics none;
  bool has_pairs = false;
  for (int index = 0; index < std::ssize(result.graphs); ++index) {
    Graph& graph = result.graphs[index];
    make_names_unique(graph);
    std::vector<Node*> customs;
    for (Node& node : graph.nodes()) {
      const std::string& name = node.opcode.custom_name();
      if (name == "ONNXQuantizeLinear" || name == "ONNXDequantizeLinear") customs.push_back(&node);
    }
    for (Node* node : customs)
      in_context([place = describe(*node)] { return place; },
                 [&] { replace_custom_conversion(graph, *node); });
    has_pairs |= std::ranges::contains(graph.nodes(), Code::QUANTIZE, &Node::code);
    for (const Node& node : graph.nodes()) require_fitting_operands(node);

    const CalibratedGraph subject{graph, index, none};
    PairReader reader(graph, subject);
    reader.fold_constants();
    ChosenWeights chosen;
    const QuantizationPlan plan = reader.plan(chosen);
    std::vector<Note> notes;
    apply_plan(graph, subject, plan, {}, chosen, notes);
  }
  require(has_pairs,
          "the model has no QuantizeLinear or Quantize to absorb; to quantize a float model, give data");
  result.finish_edit();
  return result;
}

}  // namespace circlet
