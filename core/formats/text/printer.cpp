#include <algorithm>

#include "formats/text.h"
#include "formats/text/tensor_syntax.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr int64_t kWhole = INT64_MAX;

class GraphPrinter {
 public:
  GraphPrinter(const Graph& graph, int64_t max_elements, std::string& text)
      : graph_(graph),
        max_elements_(max_elements),
        text_(text),
        names_(unique_names(graph)),
        positions_(names_.size(), -1) {}

  void print() {
    for (const Value* input : graph_.inputs()) {
      text_ += "input " + (is_declared(*input) ? name_of(input) : declaration(*input)) + "\n";
    }
    for (const Node& node : graph_.nodes()) print_node(node);
    for (const Value& value : graph_.values()) declare_source(&value);
    if (!graph_.outputs().empty()) text_ += "output " + names_of(graph_.outputs()) + "\n";

    std::vector<int> order;
    for (const Value& value : graph_.values()) order.push_back(positions_[value.id()]);
    if (max_elements_ == kWhole && !std::ranges::is_sorted(order)) text_ += "order [" + join(order) + "]\n";
  }

 private:
  std::string name_of(const Value* value) const { return value ? print_name(names_[value->id()]) : "_"; }
  std::string names_of(const std::vector<Value*>& values) const {
    return join(values, ", ", [&](const Value* value) { return name_of(value); });
  }
  bool is_declared(const Value& value) const { return positions_[value.id()] >= 0; }

  std::string declaration(const Value& value) {
    positions_[value.id()] = declared_++;
    std::string type = print_type(value.type, value.stored, max_elements_);
    const bool marked = value.is_variable && (value.is_input() || value.producer());
    return name_of(&value) + (marked ? ": variable " : ": ") + type;
  }

  // A value that no operator computes gets a line of its own, just before it is first read.
  void declare_source(const Value* value) {
    if (!value || is_declared(*value)) return;
    text_ += (value->is_variable ? "variable " : value->data ? "const " : "tensor ") + declaration(*value);
    if (value->data)
      (text_ += " = ") += print_data({value->type, *value->data}, value->stored, max_elements_);
    text_ += '\n';
  }

  void print_node(const Node& node) {
    for (const Value* operand : node.operands()) declare_source(operand);
    for (const Value* intermediate : node.intermediates()) declare_source(intermediate);
    if (!node.results().empty()) {
      text_ += join(node.results(), ", ", [&](const Value* result) { return declaration(*result); }) + " = ";
    }

    std::vector<std::string> arguments;
    for (const Value* operand : node.operands()) arguments.push_back(name_of(operand));
    for (size_t i = 0; i < node.options.values().size(); ++i) {
      const OptionField& field = node.options.table().fields[i];
      const Option& value = node.options.values()[i];
      if (value != field.initial)
        arguments.push_back(formatted("{}={}", field.name, to_string(field, value)));
    }
    const std::string& custom_name = node.opcode.custom_name();
    text_ += formatted("{}({}){}\n", custom_name.empty() ? node.opcode.name() : quote(custom_name),
                       join(arguments), attributes_of(node));
  }

  std::string attributes_of(const Node& node) const {
    std::vector<std::string> attributes;
    if (node.version != 1) attributes.push_back(formatted("version={}", node.version));
    if (!node.custom_options.empty())
      attributes.push_back("custom_options=" + print_bytes(node.custom_options, kWhole));
    if (!node.intermediates().empty())
      attributes.push_back("intermediates=[" + names_of(node.intermediates()) + "]");
    if (!node.mutating_variable_inputs.empty()) {
      attributes.push_back("mutating_variable_inputs=[" +
                           join(node.mutating_variable_inputs, ", ", [](bool b) { return b; }) + "]");
    }
    if (node.debug_metadata_index != -1)
      attributes.push_back(formatted("debug_metadata_index={}", node.debug_metadata_index));
    return attributes.empty() ? "" : " {" + join(attributes) + "}";
  }

  const Graph& graph_;
  int64_t max_elements_;
  std::string& text_;
  std::vector<std::string> names_;
  std::vector<int> positions_;  // By value id: how many declarations came before.
  int declared_ = 0;
};

std::string print_signature(const Signature& signature) {
  const auto aliases = [](const std::vector<Signature::Alias>& list) {
    return join(list, ", ", [](const Signature::Alias& alias) {
      return formatted("{}={}", print_name(alias.name), alias.position);
    });
  };
  return formatted("signature {} {{graph={}, inputs={{{}}}, outputs={{{}}}}}\n", quote(signature.key),
                   signature.graph, aliases(signature.inputs), aliases(signature.outputs));
}

}  // namespace

std::string print_view(const Module& module, int64_t max_elements) {
  std::string text = formatted("circlet {}\n", kTextVersion);
  if (!module.description.empty()) text += "description " + quote(module.description) + "\n";
  for (const Graph& graph : module.graphs) {
    const bool has_debug_index = graph.debug_metadata_index != -1;
    if (module.graphs.size() > 1 || !graph.name.empty() || has_debug_index || graph.values().empty()) {
      text += "\ngraph " + quote(graph.name);
      text +=
          has_debug_index ? formatted(" {{debug_metadata_index={}}}\n", graph.debug_metadata_index) : "\n";
    }
    GraphPrinter(graph, max_elements, text).print();
  }
  for (const Signature& signature : module.signatures) text += print_signature(signature);
  for (const auto& [name, data] : module.metadata)
    text += formatted("metadata {} = {}\n", quote(name), print_bytes(data, max_elements));
  for (const Bytes& data : module.unnamed_metadata)
    text += formatted("metadata _ = {}\n", print_bytes(data, max_elements));
  if (!module.archive.empty()) text += formatted("archive {}\n", print_bytes(module.archive, max_elements));
  return text;
}

std::string print_text(const Module& module) { return print_view(module, kWhole); }

}  // namespace circlet
