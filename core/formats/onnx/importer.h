#pragma once

#include <unordered_map>

#include "formats/onnx/converter.h"

namespace circlet::onnx {

// All that is unsupported in a model, to be told at once.
class Refusals {
 public:
  // `subject` is an operator or a tensor; `example` is the name of a node, if there is one.
  void add(const std::string& subject, const std::string& reason, std::string_view example = "");
  // Fails if there are any.
  void report() const;

 private:
  struct Entry {
    int count = 0;
    std::string example;
  };
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

// The tensors that the nodes of one graph or one call of a function can see.
struct Scope {
  // An initializer is read when it is first used. Neither is there if what gives the tensor was refused.
  struct Binding {
    std::optional<Item> item;
    std::optional<Message> initializer;
    std::string unsupported_by;  // The operator of an optional output that is refused only if it is read.
  };

  Emitter& emitter;
  int opset;
  int depth = 0;
  Scope* parent = nullptr;                                       // Of a branch.
  const std::vector<AttributeProto>* call_attributes = nullptr;  // Inside a function.
  std::string name_prefix;
  std::unordered_map<std::string_view, Binding> bindings;
};

// Walks ONNX graphs, and has each node converted.
class Importer {
 public:
  Importer(const ModelProto& model, TensorReader& tensors, Refusals& refusals);

  void bind_initializers(const GraphProto& graph, Scope& scope);
  void import_nodes(const std::vector<Message>& nodes, Scope& scope);
  // Empty if what gives it was refused. Fails if nothing does.
  std::optional<Item> look_up(std::string_view name, Scope& scope);

 private:
  using Outputs = std::optional<std::vector<Item>>;

  void bind_outputs(const NodeProto& node, const Outputs& outputs, Scope& scope, int first_new_id);
  Outputs import_node(const NodeProto& node, Scope& scope);
  Outputs look_up_all(const std::vector<std::string_view>& names, Scope& scope);
  Outputs import_call(const NodeProto& node, const FunctionProto& function, Scope& caller);
  Outputs import_if(const Source& source, Scope& scope);
  Outputs import_branch(const AttributeProto& attribute, Scope& parent, Emitter& emitter);

  TensorReader& tensors_;
  Refusals& refusals_;
  std::map<std::array<std::string_view, 3>, FunctionProto> functions_;
  int64_t inlined_bytes_ = 0;
};

}  // namespace circlet::onnx
