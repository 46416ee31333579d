#include "ir/graph.h"

#include <algorithm>

#include "ir/operator.h"
#include "support/text.h"

namespace circlet {

Tensor Value::constant() const {
  if (!is_constant()) fail("tensor {} is not a constant", quote(name));
  return {type, *data};
}

Operation::Operation(Opcode opcode, std::initializer_list<Setting> settings)
    : opcode(std::move(opcode)), options(this->opcode.initial_options()) {
  for (const Setting& setting : settings) options.set(setting);
}

Activation Operation::activation() const {
  constexpr std::string_view kField = "fused_activation_function";
  return options.has(kField) ? options.choice<Activation>(kField) : Activation::NONE;
}

Value* Node::operand(std::string_view name) const { return operand(definition_of(*this).position_of(name)); }

void Node::set_operand(int position, Value* value) {
  if (position >= std::ssize(operands_)) {
    operands_.resize(position + 1);
    use_indices_.resize(position + 1);
  }
  if (Value* old = std::exchange(operands_[position], value)) {
    const Use moved = old->uses_.back();
    old->uses_[use_indices_[position]] = moved;
    moved.node->use_indices_[moved.position] = use_indices_[position];
    old->uses_.pop_back();
  }
  if (value) {
    use_indices_[position] = static_cast<int>(value->uses_.size());
    value->uses_.push_back({this, position});
  }
}

Value& Node::result(int position) const {
  require(position < std::ssize(results_), "result {} is missing", position);
  return *results_[position];
}

void Node::add_intermediate(Value& value) {
  value.is_intermediate_ = true;
  intermediates_.push_back(&value);
}

Graph::Graph(const Graph& other) : name(other.name), debug_metadata_index(other.debug_metadata_index) {
  std::vector<Value*> copies(other.next_value_id_);
  for (const Value& value : other.values_) {
    next_value_id_ = value.id_;
    Value& copy = *(copies[value.id_] = &add_value(value.name, value.type));
    copy.data = value.data;
    copy.is_variable = value.is_variable;
    copy.stored = value.stored;
  }
  const auto copied = [&](std::vector<Value*> values) {
    for (Value*& value : values) value = value ? copies[value->id_] : nullptr;
    return values;
  };
  for (const Node& node : other.nodes_) {
    next_node_id_ = node.id_;
    Node& copy = add_node(node, copied(node.operands_), copied(node.results_));
    for (Value* value : copied(node.intermediates_)) copy.add_intermediate(*value);
  }
  set_inputs(copied(other.inputs_));
  set_outputs(copied(other.outputs_));
  next_node_id_ = other.next_node_id_;
  next_value_id_ = other.next_value_id_;
}

Value* Graph::find(std::string_view value_name) const {
  const auto found = std::ranges::find(values_, value_name, &Value::name);
  return found == values_.end() ? nullptr : &*found->place_;
}

Value& Graph::add_value(std::string value_name, Type type) {
  const auto place = values_.emplace(values_.end());
  place->name = std::move(value_name);
  place->type = std::move(type);
  place->id_ = next_value_id_++;
  place->place_ = place;
  return *place;
}

Value& Graph::add_constant(std::string value_name, Tensor tensor) {
  Value& value = add_value(std::move(value_name), std::move(tensor.type));
  value.data = std::move(tensor.data);
  return value;
}

Value& Graph::add_input(std::string value_name, Type type) {
  add_input(add_value(std::move(value_name), std::move(type)));
  return *inputs_.back();
}

void Graph::add_input(Value& value) {
  value.is_input_ = true;
  inputs_.push_back(&value);
}

void Graph::add_output(Value& value) {
  ++value.output_count_;
  outputs_.push_back(&value);
}

void Graph::set_inputs(std::vector<Value*> inputs) {
  for (Value* old : std::exchange(inputs_, {})) old->is_input_ = false;
  for (Value* input : inputs) add_input(*input);
}

void Graph::set_outputs(std::vector<Value*> outputs) {
  for (Value* old : std::exchange(outputs_, {})) old->output_count_ = 0;
  for (Value* output : outputs) add_output(*output);
}

void Graph::set_output(int position, Value& value) {
  --std::exchange(outputs_.at(position), &value)->output_count_;
  ++value.output_count_;
}

Node& Graph::add_node(Operation operation, const std::vector<Value*>& operands, std::vector<Value*> results,
                      Node* next) {
  const auto place = nodes_.emplace(next ? next->place_ : nodes_.end(), std::move(operation));
  Node& node = *place;
  node.id_ = next_node_id_++;
  node.place_ = place;
  for (int i = 0; i < std::ssize(operands); ++i) node.set_operand(i, operands[i]);
  node.results_ = std::move(results);
  for (Value* result : node.results_) {
    if (result->producer_)
      fail("tensor {} is written twice, first by {}", quote(result->name), describe(*result->producer_));
    result->producer_ = &node;
  }
  return node;
}

Node* Graph::node_after(const Node& node) {
  const auto next = std::next(node.place_);
  return next == nodes_.end() ? nullptr : &*next;
}

void Graph::move_node(Node& node, Node* next) {
  nodes_.splice(next ? next->place_ : nodes_.end(), nodes_, node.place_);
}

void Graph::move_to_end(Value& value) { values_.splice(values_.end(), values_, value.place_); }

void Graph::replace_all_uses(Value& old, Value& replacement) {
  if (&old == &replacement) return;
  for (const Use use : std::vector(old.uses_)) use.node->set_operand(use.position, &replacement);
  for (int position = 0; old.is_output(); ++position) {
    if (outputs_[position] == &old) set_output(position, replacement);
  }
}

void Graph::erase(Node& node) {
  for (int i = 0; i < std::ssize(node.operands_); ++i) node.set_operand(i, nullptr);
  for (Value* result : node.results_) result->producer_ = nullptr;
  nodes_.erase(node.place_);
}

bool Graph::erase_if_unused(Value& value) {
  if (value.is_read() || value.producer_ || value.is_input_ || value.is_intermediate_) return false;
  values_.erase(value.place_);
  return true;
}

std::string describe(const Node& node) {
  const std::string result = node.results().empty() ? "" : " " + quote(node.result().name);
  return formatted("operator {} ({}{})", node.id(), node.opcode.name(), result);
}

}  // namespace circlet
