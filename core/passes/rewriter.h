#pragma once

#include <deque>
#include <unordered_map>

#include "passes/lineage.h"
#include "passes/pass.h"
#include "passes/proposal.h"
#include "passes/report.h"

namespace circlet {

// A rule that is switched on.
struct ActiveRule {
  explicit ActiveRule(const Rule& rule, const Pass* pass = nullptr)
      : rule(rule), pass(pass), pattern(rule.pattern) {}

  std::string_view pass_name() const { return pass ? pass->name : ""; }

  const Rule& rule;
  const Pass* pass;
  Pattern pattern;
};

// What the rewriters of a model's graphs are asked for, and what they find.
struct RewriteLog {
  struct Edit {
    std::string_view rule;
    std::string_view pass;
    bool has_own_check = false;
  };

  bool verify = false;
  bool explain = false;
  Flags asked_for;  // These passes also explain themselves where their pattern does not match.
  int64_t edit_limit = INT64_MAX;
  int64_t elements_to_check = int64_t{1} << 29;  // A small file can declare any number of large tensors.

  std::vector<OptimizationReport::Fired> fired;
  Lineage lineage;
  Edit latest;
  int64_t edits = 0;
  int64_t checked = 0;
  // By rule: rewrites that should keep results, but could not run.
  std::map<std::string_view, int64_t> unchecked;

  void count(const Edit& edit, int times = 1);
  bool is_at_limit() const { return edits >= edit_limit; }
};

[[noreturn]] void fail_for_wrong_rule(const RewriteLog::Edit& edit, std::string_view where,
                                      std::string_view how);

// Applies rules to one graph. It and Proposal replace and erase operators, so that rules only read and build.
// Each operator is visited once a round, and again when a neighbour changes, so time is linear in the graph.
class Rewriter {
 public:
  Rewriter(Graph& graph, RewriteLog& log) : graph_(graph), log_(log) {}

  // Until none fires. Of several that fit an operator, the first does. Fails if some undo each other.
  void run(const std::vector<const ActiveRule*>& rules);
  // Offers each operator once, and not what replaces it.
  void sweep(const ActiveRule& rule);
  // Infers all shapes again.
  void infer_shapes();

  // For the operators that are left.
  std::vector<OptimizationReport::Declined> declined() const;

 private:
  struct NodeState {
    Node* node = nullptr;  // Null once erased.
    int generation = 0;    // How many rewrites in a row led to it.
    bool is_queued = false;
    bool is_inferred = false;
    bool is_faulty = false;  // Its operands do not fit, so no rule may trust them.
  };

  NodeState& state_of(Node& node);
  void enqueue(Node& node);
  void enqueue_all();
  Node* dequeue();
  void infer(Node& node);
  bool apply(const ActiveRule& active, Node& root);
  std::string try_match(const ActiveRule& active, Node& root, const Match& match);
  void check(const RewriteLog::Edit& edit, const Match& match, const Proposal& proposal);
  void erase_unread(Node& first);

  Graph& graph_;
  RewriteLog& log_;
  std::vector<NodeState> states_;  // By id.
  std::vector<int> worklist_;      // A stack, so that what precedes an operator is settled before it.
  std::deque<std::string_view> latest_rules_;
  // By node id, and then by pass and pattern: the latest reason.
  std::unordered_map<int, std::map<std::string, OptimizationReport::Declined>> declined_;
};

}  // namespace circlet
