#include "passes/rewriter.h"

#include <algorithm>
#include <set>

#include "ir/inference.h"
#include "passes/check.h"
#include "passes/guards.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr size_t kRulesRemembered = 32;
// Moving every operator past every other would take quadratic time.
constexpr int kMostMoves = 8;

bool is_dead(const Node& node) {
  return std::ranges::none_of(node.results(), &Value::is_read) && !has_effects(node);
}

}  // namespace

void RewriteLog::count(const Edit& edit, int times) {
  auto entry = std::ranges::find_if(
      fired, [&](const auto& known) { return known.rule == edit.rule && known.pass == edit.pass; });
  if (entry == fired.end()) entry = fired.insert(entry, {std::string(edit.rule), std::string(edit.pass)});
  entry->count += times;
  edits += times;
  latest = edit;
}

void fail_for_wrong_rule(const RewriteLog::Edit& edit, std::string_view where, std::string_view how) {
  fail("the rule {} would change the result of {}: {}; this is a fault in Circlet, so please report it{}",
       edit.rule, where, how,
       edit.pass.empty() ? "" : formatted(", and optimise with --without {}", edit.pass));
}

void Rewriter::run(const std::vector<const ActiveRule*>& rules) {
  // An operator can be moved past each other one, but only a cycle goes on for longer.
  const int64_t generation_limit = 4 * kRulesRemembered + 2 * graph_.nodes().size();
  for (NodeState& state : states_) state.generation = 0;
  std::unordered_map<Opcode, std::vector<const ActiveRule*>> by_root;

  for (int64_t edits = -1; !rules.empty() && std::exchange(edits, log_.edits) != log_.edits;) {
    enqueue_all();
    while (Node* node = dequeue()) {
      if (state_of(*node).generation > generation_limit) {
        fail("the rules {} undo each other at {}; leave out one of their passes",
             join(std::set(latest_rules_.begin(), latest_rules_.end()), " and "), describe(*node));
      }
      const auto [candidates, is_first] = by_root.try_emplace(node->opcode);
      if (is_first) {
        std::ranges::copy_if(rules, std::back_inserter(candidates->second),
                             [&](const ActiveRule* rule) { return rule->pattern.may_end_in(node->opcode); });
      }
      for (const ActiveRule* rule : candidates->second) {
        if (rule->rule.phase == Phase::kMove && state_of(*node).generation > kMostMoves) continue;
        if (apply(*rule, *node)) break;
      }
    }
  }
}

void Rewriter::sweep(const ActiveRule& rule) {
  enqueue_all();
  const std::vector<int> ids = std::exchange(worklist_, {});
  for (const int id : ids | std::views::reverse) {
    states_[id].is_queued = false;
    Node* node = states_[id].node;
    if (node) infer(*node);
    if (node && rule.pattern.may_end_in(node->opcode)) apply(rule, *node);
  }
  while (dequeue()) {
  }
}

void Rewriter::infer_shapes() {
  states_.clear();
  for (Node& node : graph_.nodes()) infer(node);
}

std::vector<OptimizationReport::Declined> Rewriter::declined() const {
  std::vector<OptimizationReport::Declined> all;
  for (const Node& node : graph_.nodes()) {
    if (!declined_.contains(node.id())) continue;
    for (const auto& [key, entry] : declined_.at(node.id())) {
      all.push_back(entry);
      all.back().tensor = node.results().empty() ? "" : node.result().name;
    }
  }
  return all;
}

Rewriter::NodeState& Rewriter::state_of(Node& node) {
  if (node.id() >= std::ssize(states_)) states_.resize(graph_.node_id_limit());
  states_[node.id()].node = &node;
  return states_[node.id()];
}

void Rewriter::enqueue(Node& node) {
  if (!std::exchange(state_of(node).is_queued, true)) worklist_.push_back(node.id());
}

void Rewriter::enqueue_all() {
  for (Node& node : graph_.nodes() | std::views::reverse) enqueue(node);
}

Node* Rewriter::dequeue() {
  while (!worklist_.empty()) {
    NodeState& state = states_[worklist_.back()];
    worklist_.pop_back();
    state.is_queued = false;
    if (Node* node = state.node) {
      infer(*node);
      return node;
    }
  }
  return nullptr;
}

// A folded operand may settle a dynamic size, or show that the operator was faulty all along.
void Rewriter::infer(Node& node) {
  if (std::exchange(state_of(node).is_inferred, true) || !find_definition(node.opcode)) return;
  std::optional<std::vector<Shape>> shapes;
  try {
    shapes = circlet::infer_shapes(node);
    state_of(node).is_faulty = shapes && shapes->size() != node.results().size();
  } catch (const Error&) {
    state_of(node).is_faulty = true;
  }
  for (int i = 0; shapes && !state_of(node).is_faulty && i < std::ssize(*shapes); ++i) {
    Shape& declared = node.result(i).type.shape;
    const Shape& inferred = (*shapes)[i];
    // Some files mark no size as dynamic, so a static shape counts only if it can be inferred.
    const bool agrees = inferred.agrees_with(declared);
    const bool doubted = agrees && declared.is_static() && inferred.is_ranked();
    Shape shape = agrees && !doubted ? inferred.refined_by(declared) : inferred;
    if (shape == declared) continue;
    Shape& stored = node.result(i).stored.shape;
    stored = doubted                                                     ? declared
             : agrees && !shape.is_static() && stored.agrees_with(shape) ? stored
                                                                         : Shape();
    declared = std::move(shape);
    for (const Use& use : node.result(i).uses()) state_of(*use.node).is_inferred = false;
  }
}

bool Rewriter::apply(const ActiveRule& active, Node& root) {
  if (log_.is_at_limit()) return false;
  std::string reason;
  const bool applied = active.pattern.find(root, [&](const Match& match) {
    std::string why_not = try_match(active, root, match);
    if (why_not.empty()) return true;
    if (reason.empty()) reason = std::move(why_not);
    return false;
  });
  if (applied) {
    erase_unread(root);
  } else if (log_.explain && active.pass && (!reason.empty() || log_.asked_for.contains(active.pass->name))) {
    if (reason.empty()) reason = "the operators here do not form " + active.rule.pattern;
    const std::string rule(active.rule.name);
    const std::string pass(active.pass_name());
    declined_[root.id()][formatted("{} {} {}", pass, rule, active.rule.pattern)] = {rule,      pass, 0,
                                                                                    root.id(), "",   reason};
  }
  return applied;
}

// Returns why the match was not replaced; empty if it was.
std::string Rewriter::try_match(const ActiveRule& active, Node& root, const Match& match) {
  const auto faulty = std::ranges::find_if(
      match.nodes(), [&](const Node* node) { return state_of(*node->result().producer()).is_faulty; });
  const std::optional<Objection> objection = faulty != match.nodes().end()
                                                 ? Objection{*faulty, "has operands that do not fit"}
                                                 : objection_to(match, active.rule);
  if (objection)
    return log_.explain ? formatted("{} {}", describe(*objection->node), objection->reason) : "guarded";

  Proposal proposal(graph_, root, match);
  if (std::string reason = proposal.propose(active.rule); !reason.empty()) return reason;
  const bool changes_results = active.pass && active.pass->changes == Pass::Changes::kResults;
  const RewriteLog::Edit edit{active.rule.name, active.pass_name(),
                              active.rule.needs_check && !changes_results};
  if (log_.verify && edit.has_own_check) check(edit, match, proposal);

  for (const Value* old : root.results()) {
    for (const Use& use : old->uses()) {
      state_of(*use.node).is_inferred = false;
      enqueue(*use.node);
    }
  }
  proposal.commit(active.rule);
  const int generation = state_of(root).generation + 1;
  const std::vector<Node*> heirs = proposal.new_nodes();
  log_.lineage.pass_on(match.nodes(), heirs);
  for (Node* node : heirs | std::views::reverse) {
    state_of(*node).generation = generation;
    enqueue(*node);
  }
  log_.count(edit);
  latest_rules_.push_back(active.rule.name);
  if (latest_rules_.size() > kRulesRemembered) latest_rules_.pop_front();
  return "";
}

void Rewriter::check(const RewriteLog::Edit& edit, const Match& match, const Proposal& proposal) {
  try {
    const bool compared =
        check_rewrite(match, proposal.new_nodes(), proposal.results(), log_.elements_to_check);
    ++(compared ? log_.checked : log_.unchecked[edit.rule]);
  } catch (const Error& error) {
    fail_for_wrong_rule(edit, describe(match.root()), error.what());
  }
}

// Erases `first`, and then whatever only it kept alive.
void Rewriter::erase_unread(Node& first) {
  std::vector<Node*> dead{&first};
  while (!dead.empty()) {
    Node& node = *dead.back();
    dead.pop_back();
    for (int i = 0; i < std::ssize(node.operands()); ++i) {
      Value* operand = node.operand(i);
      if (!operand) continue;
      node.set_operand(i, nullptr);
      // A last reader may now be free to absorb it.
      if (operand->uses().size() == 1) enqueue(*operand->uses()[0].node);
      if (Node* producer = operand->producer(); producer && is_dead(*producer)) dead.push_back(producer);
      graph_.erase_if_unused(*operand);
    }
    const std::vector<Value*> results = node.results();
    state_of(node).node = nullptr;
    graph_.erase(node);
    for (Value* result : results) graph_.erase_if_unused(*result);
  }
}

}  // namespace circlet
