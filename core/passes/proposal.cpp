#include "passes/proposal.h"

#include <algorithm>

#include "passes/activations.h"

namespace circlet {

Proposal::Proposal(Graph& graph, Node& root, const Match& match)
    : graph_(graph),
      root_(root),
      match_(match),
      first_id_(graph.value_id_limit()),
      build_(graph, root.result().name, &root) {}

Proposal::~Proposal() { erase_unread(); }

void Proposal::erase_unread() {
  const std::vector<Value*> values = new_values();
  for (Value* value : values | std::views::reverse) {
    Node* node = value->producer();
    if (node && std::ranges::none_of(node->results(), &Value::is_read)) graph_.erase(*node);
  }
  for (Value* value : values) graph_.erase_if_unused(*value);
}

std::vector<Value*> Proposal::new_values() const {
  std::vector<Value*> values;
  for (Value& value : graph_.values() | std::views::reverse) {
    if (!is_new(value)) break;
    values.push_back(&value);
  }
  std::ranges::reverse(values);
  return values;
}

std::vector<Node*> Proposal::new_nodes() const {
  std::vector<Node*> nodes;
  for (const Value* value : new_values()) {
    if (value->producer() && value == &value->producer()->result()) nodes.push_back(value->producer());
  }
  return nodes;
}

std::string Proposal::propose(const Rule& rule) {
  try {
    Rewrite answer = rule.rewrite(match_, build_);
    if (answer.results.empty()) return std::string(answer.reason);
    results_ = std::move(answer.results);
    if (results_.size() != root_.results().size()) return "the number of results would change";
    if (!rule.keeps_activation) results_[0] = activated(results_[0]);
    for (int i = 0; i < std::ssize(results_); ++i) {
      if (std::string reason = fit_result(i); !reason.empty()) return reason;
    }
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

Value* Proposal::activated(Value* result) {
  if (root_.activation() == Activation::NONE) return result;
  Node* last = is_new(*result) && !result->is_read() ? result->producer() : nullptr;
  if (!last || !can_fuse_clamp(*last) || last->activation() != Activation::NONE)
    return add_activation(build_, result, root_.activation());
  last->options = with_activation(*last, root_.activation()).options;
  return result;
}

// Inputs and outputs keep their own names.
bool Proposal::can_take_name(int result) const {
  const Value* value = results_[result];
  return !value->is_input() && !value->is_output() && std::ranges::count(results_, value) == 1;
}

std::string Proposal::fit_result(int position) {
  const Value& old = root_.result(position);
  Value*& result = results_[position];
  // A dynamic size where the old one was static may be 1 at run time, which the old operator had broadcast.
  if (!result->shape().agrees_with(old.shape()) || result->shape().refined_by(old.shape()) != result->shape())
    return "the shape would change";
  if (!result->type.same_encoding(old.type)) return "the type or the quantization would change";
  if (old.is_output() && !can_take_name(position)) {
    if (root_.code() == Code::RESHAPE && match_.nodes().size() == 1)
      return "it keeps an output of the graph apart from an input or another output";
    result = build_.add({Code::RESHAPE, {{"new_shape", result->shape()}}},
                        {result, build_.integers(result->shape())}, result->type);
    require(std::ranges::count(result->shape(), kDynamic) <= 1 && result->shape().count() != 0,
            "an output of the graph would need a copy, which its shape does not allow");
  }
  return "";
}

void Proposal::commit(const Rule& rule) {
  for (int i = 0; i < std::ssize(results_); ++i) {
    Value& old = root_.result(i);
    Value& heir = *results_[i];
    if (is_new(heir) || old.is_output()) {
      heir.name = std::move(old.name);

      heir.type.quantization = old.type.quantization;
      heir.stored.shape = heir.shape().is_static() ? Shape() : old.stored.shape;
    }
    graph_.replace_all_uses(old, heir);
  }
  erase_unread();
  for (Node* node : new_nodes()) node->made_by = rule.name;
}

}  // namespace circlet
