#pragma once

#include <list>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "ir/dialect.h"
#include "ir/tensor.h"

namespace circlet {

class Node;

// One operand position of one node.
struct Use {
  Node* node;
  int position;
};

// What a file says about a tensor that Circlet only carries along.
struct StoredTraits {
  struct Variant {
    Element element;
    Shape shape;
  };

  Shape shape;  // Concrete sizes of a dynamic tensor; empty if each dynamic size is stored as 1.
  bool huffman_coded = false;
  std::vector<Variant> variants;
};

// A tensor of a graph: an input, a constant, a variable, or a node's result.
class Value {
 public:
  std::string name;
  Type type;
  std::optional<Bytes> data;  // Of a constant, or the first state of a variable.
  bool is_variable = false;   // State that operators update in place and that lasts between runs.
  StoredTraits stored;

  // Unique in the graph, never reused, and kept by copies.
  int id() const { return id_; }
  const Shape& shape() const { return type.shape; }
  // Null unless this is a node's result.
  Node* producer() const { return producer_; }
  // In a deterministic order, which is not that of execution.
  std::span<const Use> uses() const { return uses_; }
  bool is_input() const { return is_input_; }
  bool is_output() const { return output_count_ > 0; }
  bool is_read() const { return !uses_.empty() || is_output(); }
  bool is_constant() const { return data && !is_variable && !stored.huffman_coded; }
  // Fails unless this is a constant.
  Tensor constant() const;

 private:
  friend class Graph;
  friend class Node;

  int id_ = 0;
  Node* producer_ = nullptr;
  std::vector<Use> uses_;
  bool is_input_ = false;
  bool is_intermediate_ = false;
  int output_count_ = 0;
  std::list<Value>::iterator place_;
};

// All of a node but its edges.
struct Operation {
  Operation(Opcode opcode, std::initializer_list<Setting> settings = {});
  template <class Enum>
    requires std::is_enum_v<Enum>
  Operation(Enum code) : Operation(Opcode(code)) {}

  Opcode opcode;
  Options options;
  Bytes custom_options;
  int version = 1;
  std::vector<bool> mutating_variable_inputs;
  int debug_metadata_index = -1;

  std::vector<int> origins;  // Indices into Module::sources, ascending.
  std::string_view made_by;  // The rule that made this node, as a literal; empty if it came from the file.

  Code code() const { return opcode.code(); }
  // NONE if the options have no such field.
  Activation activation() const;
};

class Node : public Operation {
 public:
  explicit Node(Operation operation) : Operation(std::move(operation)) {}
  Node(const Node&) = delete;

  // Unique in the graph, never reused, and kept by copies.
  int id() const { return id_; }

  // An omitted operand is null.
  const std::vector<Value*>& operands() const { return operands_; }
  // Null if omitted, or past the end of the list.
  Value* operand(int position) const {
    return position < std::ssize(operands_) ? operands_[position] : nullptr;
  }
  // By the name that the operator's definition gives it.
  Value* operand(std::string_view name) const;
  // Lengthens the list if need be.
  void set_operand(int position, Value* value);

  const std::vector<Value*>& results() const { return results_; }
  Value& result(int position = 0) const;
  // Tensors that only carry the quantization of an integer LSTM's inner steps.
  const std::vector<Value*>& intermediates() const { return intermediates_; }
  void add_intermediate(Value& value);

 private:
  friend class Graph;

  int id_ = 0;
  std::vector<Value*> operands_;
  std::vector<int> use_indices_;  // Where each operand lists this use, so that removing it is O(1).
  std::vector<Value*> results_;
  std::vector<Value*> intermediates_;
  std::list<Node>::iterator place_;
};

// Nodes in execution order, and the values between them. Addresses are stable, even when it is moved.
class Graph {
 public:
  Graph() = default;
  // A deep copy that shares the data of constants.
  Graph(const Graph& other);
  Graph(Graph&&) noexcept = default;
  Graph& operator=(const Graph& other) { return *this = Graph(other); }
  Graph& operator=(Graph&&) noexcept = default;

  std::string name;
  int debug_metadata_index = -1;

  auto nodes() { return std::ranges::ref_view(nodes_); }
  const std::list<Node>& nodes() const { return nodes_; }
  auto values() { return std::ranges::ref_view(values_); }
  const std::list<Value>& values() const { return values_; }
  const std::vector<Value*>& inputs() const { return inputs_; }
  const std::vector<Value*>& outputs() const { return outputs_; }
  // Above every id, for tables indexed by id.
  int node_id_limit() const { return next_node_id_; }
  int value_id_limit() const { return next_value_id_; }
  // Null if there is none. Linear in the number of values.
  Value* find(std::string_view value_name) const;

  Value& add_value(std::string value_name, Type type);
  Value& add_constant(std::string value_name, Tensor tensor);
  Value& add_input(std::string value_name, Type type);
  void add_input(Value& value);
  void add_output(Value& value);
  void set_inputs(std::vector<Value*> inputs);
  void set_outputs(std::vector<Value*> outputs);
  void set_output(int position, Value& value);

  // Goes before `next`, or last. The results must have no producer yet.
  Node& add_node(Operation operation, const std::vector<Value*>& operands, std::vector<Value*> results,
                 Node* next = nullptr);
  // Null for the last node.
  Node* node_after(const Node& node);
  // Puts `node` before `next`, or last.
  void move_node(Node& node, Node* next);
  void move_to_end(Value& value);

  // Everything that read `old`, graph outputs too, reads `replacement`.
  // Names do not move: the caller keeps those of outputs.
  void replace_all_uses(Value& old, Value& replacement);
  // Its results stay, without a producer, so that another node can take them over.
  void erase(Node& node);
  // Does nothing, and returns false, while anything refers to the value.
  bool erase_if_unused(Value& value);

 private:
  std::list<Node> nodes_;
  std::list<Value> values_;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  int next_node_id_ = 0;
  int next_value_id_ = 0;
};

// `operator 41 (CONV_2D "head/conv")`, to start an error with. The number is the node's id, which is its
// position in a model that was just opened.
std::string describe(const Node& node);

}  // namespace circlet
