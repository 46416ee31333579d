#include "formats/onnx/importer.h"

#include <algorithm>

#include "formats/onnx/subgraphs.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet::onnx {
namespace {

// Of the nodes of all calls of functions together.
constexpr int64_t kInlinedBytes = 256 << 20;
// Of inner tensors, as each new value repeats the name of its node.
constexpr size_t kNameLength = 500;
constexpr size_t kRefusalsShown = 100;

// Unwinds a branch in which something was refused, and that has been noted.
struct Refused {};

std::string operator_name(const NodeProto& node) {
  const std::string quoted =
      quote(node.domain.empty() ? std::string(node.op_type) : formatted("{}.{}", node.domain, node.op_type));
  return quoted.substr(1, std::min(quoted.size() - 2, kNameLength));
}

// In a function, an attribute may take its value from the call, and is left out if the call has none.
void resolve_references(NodeProto& node, const std::vector<AttributeProto>& given, Workspace& workspace) {
  std::vector<AttributeProto> resolved;
  for (const AttributeProto& attribute : node.attributes) {
    const auto source = std::ranges::find(given, attribute.reference, &AttributeProto::name);
    if (!attribute.reference.empty() && source == given.end()) continue;
    resolved.push_back(attribute.reference.empty() ? attribute : *source);
    AttributeProto& copy = resolved.back();
    copy.name = attribute.name;
    workspace.count_step(copy.integers.size() + copy.reals.size() + copy.texts.size() +
                         copy.graph.value_or("").size());
  }
  node.attributes = std::move(resolved);
}

// A decoder will cancel, so the node before it needs the name too.
void give_name(Value* value, const std::string& name, int first_new_id) {
  if (value->id() < first_new_id || value->is_input()) return;
  value->name = name;
  if (const Node* producer = value->producer(); producer && !producer->opcode.is_circle())
    producer->operand(0)->name = name;
}

void expect_shallow(const Scope& scope) {
  require(scope.depth <= limits::kSubgraphNesting, "functions and branches are nested past the limit of {}",
          limits::kSubgraphNesting);
}

}  // namespace

void Refusals::add(const std::string& subject, const std::string& reason, std::string_view example) {
  Entry& entry = entries_[{subject, reason}];
  if (entry.count++ == 0) entry.example = example.substr(0, kNameLength);
}

void Refusals::report() const {
  std::string list;
  for (const auto& [what, entry] : entries_ | std::views::take(kRefusalsShown)) {
    list += formatted("\n  {}: {}", what.first, what.second);
    if (entry.example.empty()) continue;
    list += entry.count == 1 ? formatted(" (node {})", quote(entry.example))
                             : formatted(" ({} nodes, first {})", entry.count, quote(entry.example));
  }
  if (entries_.size() > kRefusalsShown)
    list += formatted("\n  and {} more", entries_.size() - kRefusalsShown);
  require(list.empty(), "this ONNX model cannot be imported; export it without the following:{}", list);
}

Importer::Importer(const ModelProto& model, TensorReader& tensors, Refusals& refusals)
    : tensors_(tensors), refusals_(refusals) {
  for (const Message message : model.functions) {
    const FunctionProto function(message);
    functions_.emplace(std::array{function.domain, function.name, function.overload}, function);
  }
}

void Importer::bind_initializers(const GraphProto& graph, Scope& scope) {
  require(!graph.has_sparse_initializers,
          "sparse initializers are not supported; save the model with dense ones");
  for (const Message message : graph.initializers)
    scope.bindings[TensorProto(message).name] = {.initializer = message};
}

std::optional<Item> Importer::look_up(std::string_view name, Scope& scope) {
  Scope* owner = &scope;
  while (owner && !owner->bindings.contains(name)) owner = owner->parent;
  if (!owner) fail("no earlier node gives the tensor {}", quote(name));
  Scope::Binding& binding = owner->bindings[name];
  if (const std::optional<Message> initializer = std::exchange(binding.initializer, std::nullopt)) {
    const int first_new_id = owner->emitter.graph.value_id_limit();
    try {
      const Array array = import_tensor(owner->emitter, tensors_, TensorProto(*initializer));
      give_name(array.value(), std::string(name), first_new_id);
      binding.item = array;
    } catch (const Error& error) {
      refusals_.add("initializer", error.what(), name);
    }
  }
  if (!binding.unsupported_by.empty())
    refusals_.add(std::exchange(binding.unsupported_by, ""),
                  "an optional output is read that is not supported", name);
  if (!binding.item || &owner->emitter == &scope.emitter) return binding.item;
  const Array* array = std::get_if<Array>(&*binding.item);
  require(array != nullptr, "a sequence cannot enter a branch that is chosen at run time");
  return *array ? array->inside(scope.emitter) : *array;
}

Importer::Outputs Importer::look_up_all(const std::vector<std::string_view>& names, Scope& scope) {
  std::vector<Item> items;
  for (const std::string_view name : names) {
    if (const std::optional<Item> item = name.empty() ? Item() : look_up(name, scope)) items.push_back(*item);
  }
  return items.size() == names.size() ? Outputs(items) : std::nullopt;
}

void Importer::import_nodes(const std::vector<Message>& nodes, Scope& scope) {
  Workspace& workspace = scope.emitter.workspace;
  for (const Message message : nodes) {
    workspace.count_step();
    inlined_bytes_ += scope.call_attributes ? message.size() : 0;
    require(inlined_bytes_ <= kInlinedBytes, "functions expand past the limit of {} MiB",
            kInlinedBytes >> 20);
    NodeProto node(message);
    if (scope.call_attributes) resolve_references(node, *scope.call_attributes, workspace);
    const std::string_view first_output = node.outputs.empty() ? "" : node.outputs[0];
    if (node.name.empty()) node.name = first_output;
    workspace.prefix = scope.name_prefix + std::string(first_output.substr(0, kNameLength));

    const int first_new_id = scope.emitter.graph.value_id_limit();
    Outputs outputs;
    try {
      outputs = import_node(node, scope);
    } catch (const Error& error) {
      refusals_.add(operator_name(node), error.what(), node.name);
    }
    bind_outputs(node, outputs, scope, first_new_id);
  }
}

void Importer::bind_outputs(const NodeProto& node, const Outputs& outputs, Scope& scope, int first_new_id) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    Scope::Binding& binding = scope.bindings[node.outputs[i]] = {};
    if (!outputs) continue;
    if (i >= outputs->size()) {
      binding.unsupported_by = operator_name(node);
      continue;
    }
    binding.item = (*outputs)[i];
    if (const Array* array = std::get_if<Array>(&*binding.item); array && *array)
      give_name(array->value(), scope.name_prefix + std::string(node.outputs[i].substr(0, kNameLength)),
                first_new_id);
  }
}

// The operator and its attributes are looked at even if an input is missing, so that the list is complete.
Importer::Outputs Importer::import_node(const NodeProto& node, Scope& scope) {
  const bool is_standard = node.domain.empty() && converters().contains(node.op_type);
  if (const auto function = functions_.find({node.domain, node.op_type, node.overload});
      !is_standard && function != functions_.end())
    return import_call(node, function->second, scope);
  require(is_standard, "the operator is not supported");
  require(scope.opset > 0, "the file names no opset, so it may be cut short");

  const Converter& converter = *converters().at(node.op_type);
  bool is_supported = true;
  for (const AttributeProto& attribute : node.attributes) {
    const std::string objection = converter.objection_to(attribute);
    if (!objection.empty()) refusals_.add(operator_name(node), objection, node.name);
    is_supported &= objection.empty();
  }
  Outputs inputs = look_up_all(node.inputs, scope);
  if (!inputs || !is_supported) return std::nullopt;
  const Source source(node, *std::move(inputs), scope.opset, scope.emitter, tensors_);
  return converter.convert ? converter.convert(source).items : import_if(source, scope);
}

Importer::Outputs Importer::import_call(const NodeProto& node, const FunctionProto& function, Scope& caller) {
  std::vector<AttributeProto> attributes = node.attributes;
  for (const Message message : function.default_attributes) {
    inlined_bytes_ += message.size();
    attributes.emplace_back(message);
  }
  inlined_bytes_ += 16 * (function.inputs.size() + function.outputs.size());
  require(inlined_bytes_ <= kInlinedBytes, "functions expand past the limit of {} MiB", kInlinedBytes >> 20);
  Scope scope{.emitter = caller.emitter,
              .opset = static_cast<int>(function.opset.value_or(caller.opset)),
              .depth = caller.depth + 1,
              .call_attributes = &attributes,
              .name_prefix = caller.emitter.workspace.prefix.substr(0, kNameLength) + "/"};
  expect_shallow(scope);
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    const bool is_given = i < node.inputs.size() && !node.inputs[i].empty();
    scope.bindings[function.inputs[i]] = {is_given ? look_up(node.inputs[i], caller) : Item()};
  }
  import_nodes(function.nodes, scope);
  return look_up_all(function.outputs, scope);
}

Importer::Outputs Importer::import_branch(const AttributeProto& attribute, Scope& parent, Emitter& emitter) {
  require(attribute.graph.has_value(), "a branch is missing");
  const GraphProto graph(*attribute.graph);
  Scope scope{emitter, parent.opset, parent.depth + 1, &parent, parent.call_attributes, parent.name_prefix};
  expect_shallow(scope);
  bind_initializers(graph, scope);
  import_nodes(graph.nodes, scope);
  std::vector<std::string_view> names;
  for (const Message output : graph.outputs) names.push_back(ValueInfoProto(output).name);
  return look_up_all(names, scope);
}

Importer::Outputs Importer::import_if(const Source& source, Scope& scope) {
  const Array condition = reshape(source.input(), {});
  require(condition.element() == Element::BOOL, "the condition is not a bool");
  if (condition.is_constant()) {
    const bool holds = condition.elements()[0] != 0;
    return import_branch(source.attribute(holds ? "then_branch" : "else_branch"), scope, scope.emitter);
  }
  const auto branch = [&](std::string_view name, Emitter& emitter) {
    const Outputs outputs = import_branch(source.attribute(name), scope, emitter);
    if (!outputs) throw Refused();
    Arrays arrays;
    for (const Item& item : *outputs) {
      const Array* array = std::get_if<Array>(&item);
      require(array && *array, "a branch that is chosen at run time must give tensors");
      arrays.push_back(*array);
    }
    return arrays;
  };
  try {
    return Results(choose(condition, std::bind_front(branch, "then_branch"),
                          std::bind_front(branch, "else_branch")))
        .items;
  } catch (const Refused&) {
    return std::nullopt;
  }
}

}  // namespace circlet::onnx
