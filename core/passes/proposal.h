#pragma once

#include "passes/rule.h"

namespace circlet {

// A replacement for a match while it is built and checked. It lies in the graph, just before the root, but
// nothing reads it; and it is taken out again unless it is committed.
class Proposal {
 public:
  Proposal(Graph& graph, Node& root, const Match& match);
  Proposal(const Proposal&) = delete;
  ~Proposal();

  // Asks the rule, and makes its answer fit the root's place. Returns why that failed; empty if it did not.
  std::string propose(const Rule& rule);
  const std::vector<Value*>& results() const { return results_; }
  // In order of execution.
  std::vector<Node*> new_nodes() const;

  // Makes all that read the root's results read the replacement. The caller erases the root.
  void commit(const Rule& rule);

 private:
  bool is_new(const Value& value) const { return value.id() >= first_id_; }
  std::vector<Value*> new_values() const;
  void erase_unread();
  bool can_take_name(int result) const;
  Value* activated(Value* result);
  std::string fit_result(int position);

  Graph& graph_;
  Node& root_;
  const Match& match_;
  const int first_id_;
  Builder build_;
  std::vector<Value*> results_;
};

}  // namespace circlet
