#include "quantize/conversions.h"
#include "quantize/grid.h"
#include "quantize/operands.h"

namespace circlet {
namespace {

// Runtimes disregard the scale of a wider integer, unless it is a bias.
bool holds_codes(const Value& value) {
  return value.type.is_quantized() && bits_of(value.type.element) <= 16;
}

bool can_take_floats(const Node& node) {
  const auto is_state = [](const Value* operand) { return operand && operand->is_variable; };
  return role_of(node) != Role::kStaysFloat && std::ranges::none_of(node.operands(), is_state);
}

// Whether the results are on their grid without being rounded again.
bool keeps_codes(const Node& node) {
  if (role_of(node) != Role::kMovesValues || !shares_range(node)) return false;
  const Type& type = node.result().type;
  const auto is_alike = [&](const Value* value) {
    return !value || !holds_codes(*value) || value->type.same_encoding(type);
  };
  return data_positions(node).empty() && std::ranges::all_of(node.operands(), is_alike) &&
         std::ranges::all_of(node.results(), is_alike);
}

class FakeQuantizer {
 public:
  FakeQuantizer(Graph& graph, bool is_main) : graph_(graph), is_main_(is_main) {}

  void run() {
    std::vector<Value*> activations(graph_.inputs());
    std::vector<bool> is_exact(graph_.node_id_limit());
    for (Node& node : graph_.nodes()) {
      is_exact[node.id()] = keeps_codes(node);
      activations.insert(activations.end(), node.results().begin(), node.results().end());
      if (can_take_floats(node)) dequantize_constants(node);
    }
    for (Value* value : activations) {
      if (holds_codes(*value)) simulate(*value, value->producer() && is_exact[value->producer()->id()]);
    }
  }

 private:
  void dequantize_constants(Node& node) {
    for (int position = 0; position < std::ssize(node.operands()); ++position) {
      Value* const operand = node.operand(position);
      if (!operand || !operand->is_constant()) continue;
      const Operand& declared = definition_of(node).operand_at(position);
      if (declared.kind == Operand::Kind::kBias ? !operand->type.is_quantized()
                                                : !declared.holds_reals() || !holds_codes(*operand))
        continue;
      Value*& reals = dequantized_[operand->id()];
      if (!reals) reals = &graph_.add_constant(operand->name, as_floats(operand->constant()));
      node.set_operand(position, reals);
      graph_.erase_if_unused(*operand);
    }
  }

  Value& convert(Value& source, Code code, std::string name, Type type, Node* next) {
    Value& result = graph_.add_value(std::move(name), std::move(type));
    graph_.add_node(code, {&source}, {&result}, next);
    return result;
  }

  // Gives each reader the rounded reals, or the codes if it cannot do without them.
  void simulate(Value& value, bool is_exact) {
    const std::vector<Use> uses(value.uses().begin(), value.uses().end());
    const auto wants_reals = [](const Use& use) {
      return can_take_floats(*use.node) || use.node->code() == Code::QUANTIZE;
    };
    const Type reals{Element::FLOAT32, value.shape()};
    Node* const next = value.producer()         ? graph_.node_after(*value.producer())
                       : graph_.nodes().empty() ? nullptr
                                                : &graph_.nodes().front();
    Value* codes = &value;
    if (value.producer() ? can_take_floats(*value.producer()) : is_main_) {
      const Type type = std::exchange(value.type, reals);
      if (is_exact && std::ranges::all_of(uses, wants_reals) && (is_main_ || !value.is_output())) return;
      codes = &convert(value, Code::QUANTIZE, value.name + "_FQ_Quantize", type, next);
    }
    const bool is_read_as_reals = std::ranges::any_of(uses, wants_reals) || (is_main_ && value.is_output());
    Value* const rounded =
        is_read_as_reals ? &convert(*codes, Code::DEQUANTIZE, codes->name + "_FQ_Dequantize", reals, next)
                         : nullptr;
    for (const Use& use : uses) use.node->set_operand(use.position, wants_reals(use) ? rounded : codes);
    Value* const output = is_main_ ? rounded : codes;
    if (!value.is_output() || output == &value) return;
    for (int position = 0; value.is_output(); ++position) {
      if (graph_.outputs()[position] == &value) graph_.set_output(position, *output);
    }
    if (!value.is_input()) output->name = std::exchange(value.name, value.name + "_unconverted");
  }

  Graph& graph_;
  const bool is_main_;  // What calls a subgraph goes on passing codes.
  std::map<int, Value*> dequantized_;
};

}  // namespace

Module fake_quantize(const Module& module) {
  const auto has_codes = [](const Graph& graph) { return std::ranges::any_of(graph.values(), holds_codes); };
  require(std::ranges::any_of(module.graphs, has_codes), "the model is not quantized; quantize it first");
  Module result = module;
  for (Graph& graph : result.graphs) FakeQuantizer(graph, &graph == &result.main()).run();
  result.finish_edit();
  return result;
}

}  // namespace circlet
