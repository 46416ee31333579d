// Whole regions of operators change their layout, so that Transposes are left only at the borders.
#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ops/layer_geometry.h"
#include "passes/layout.h"
#include "passes/twins.h"

namespace circlet {
namespace {

// Connected operators that can all follow one permutation.
struct Area {
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> members;
  std::vector<const Value*> inputs;  // Computed elsewhere.
  int rank = 0;

  bool has(const Use& use) const { return members.contains(use.node); }
};

class AreaSearch {
 public:
  explicit AreaSearch(const Graph& graph) : is_free_(graph.node_id_limit()) {
    for (const Node& node : graph.nodes())
      is_free_[node.id()] = follows_axes(node) && !std::ranges::all_of(node.operands(), &Value::is_constant);
    for (const Node& node : graph.nodes()) {
      if (is_free_[node.id()]) areas.push_back(grow(node));
    }
  }

  std::vector<Area> areas;

 private:
  Area grow(const Node& first) {
    Area area{.rank = data_rank(first)};
    std::unordered_set<const Value*> seen;
    const auto join = [&](const Node* node) {
      if (!node || !is_free_[node->id()] || data_rank(*node) != area.rank) return;
      is_free_[node->id()] = false;
      area.nodes.push_back(node);
      area.members.insert(node);
    };
    const auto spread = [&](const Value& value) {
      if (value.is_constant() || !seen.insert(&value).second) return;
      if (value.shape().rank() == area.rank) {
        join(value.producer());
        for (const Use& use : value.uses()) join(use.node);
      }
      if (!area.members.contains(value.producer()) || value.shape().rank() != area.rank)
        area.inputs.push_back(&value);
    };
    join(&first);
    for (size_t i = 0; i < area.nodes.size(); ++i) {
      const Node& node = *area.nodes[i];
      for (const int position : permuted_operands(node)) spread(*node.operand(position));
      for (const Value* result : node.results()) {
        if (result->shape().rank() == area.rank) spread(*result);
      }
    }
    return area;
  }

  std::vector<bool> is_free_;
};

// Empty unless the node is a Transpose by a sound constant.
Axes constant_permutation(const Node* node) {
  if (!node || node->code() != Code::TRANSPOSE || !node->operand(0) || !node->operand(1) ||
      !node->operand(1)->is_constant())
    return {};
  const std::vector<int64_t> axes = node->operand(1)->constant().integers();
  if (!std::ranges::is_permutation(axes, all_axes(node->operand(0)->shape().rank()))) return {};
  return {axes.begin(), axes.end()};
}

// The permutation for each operator that is to change.
using Layouts = std::unordered_map<int, Axes>;

void change_layouts(Transformation& pass, Graph& graph, const Layouts& layouts, std::string_view why_not) {
  const auto change = [&](const Match& m, Builder& build) -> Rewrite {
    const auto found = layouts.find(m.root().id());
    if (found == layouts.end()) return decline(why_not);
    return in_layout(build, m.root(), found->second);
  };
  pass.sweep(graph, {.name = "change_layout",
                     .pattern = "ANY()",
                     .rewrite = change,
                     .tensors = Tensors::kAny,
                     .keeps_activation = true});
  if (layouts.empty()) return;
  pass.sweep(graph, merging_transposes());
  merge_twins(pass, graph, "TRANSPOSE()");
}

// Whether the node works on NHWC, or else permutes its input in this way, perhaps as a Reshape.
bool shows_channels_last(const Node* node, const Axes& permutation) {
  if (!node) return false;
  if (is_layer(*node) ? node->code() != Code::FULLY_CONNECTED : node->options.has("filter_width"))
    return true;
  if (node->code() != Code::RESHAPE || !node->operand(0)) return constant_permutation(node) == permutation;
  const Shape &from = node->operand(0)->shape(), &to = node->result().shape();
  return from.rank() == 4 && to == permuted(from, permutation) &&
         to != permuted(from, inverse(permutation)) && long_axes(from) == long_axes(to);
}

bool is_channels_last(const Area& area) {
  for (const Node* node : area.nodes) {
    for (const Use& use : node->result().uses()) {
      if (shows_channels_last(use.node, inverse(kToChannelsLast))) return true;
    }
  }
  return std::ranges::any_of(area.inputs, [](const Value* input) {
    return shows_channels_last(input->producer(), kToChannelsLast);
  });
}

void convert_to_channels_last(Transformation& pass, Graph& graph) {
  Layouts layouts;
  for (const Area& area : AreaSearch(graph).areas) {
    if (area.rank != 4 || is_channels_last(area)) continue;
    for (const Node* node : area.nodes) layouts[node->id()] = kToChannelsLast;
  }
  change_layouts(pass, graph, layouts, "it is not an operator on NCHW that can follow a permutation");
}

// What giving an area a permutation does to the Transposes at its border.
class Balance {
 public:
  Balance(const Area& area, const Axes& permutation, const std::unordered_set<const Node*>& spoken_for)
      : area_(area), spoken_for_(spoken_for) {
    for (const Value* input : area.inputs) add_input(*input, permutation);
    for (const Node* node : area.nodes) {
      for (const Value* result : node->results())
        add_result(*result, restoring_permutation(*node, permutation));
    }
  }

  std::pair<int, int64_t> change;  // In the number of Transposes, and in the elements that they move.
  std::vector<const Node*> merged;

 private:
  void count(const Value& value, int transposes) {
    change.first += transposes;
    change.second += transposes * value.shape().settled().count();
  }

  Axes claim(const Node* node) {
    Axes permutation = spoken_for_.contains(node) ? Axes() : constant_permutation(node);
    if (!permutation.empty()) merged.push_back(node);
    return permutation;
  }

  void add_input(const Value& input, const Axes& permutation) {
    const Axes before = input.shape().rank() == area_.rank ? claim(input.producer()) : Axes();
    const bool cancels = !before.empty() && std::ranges::is_sorted(composed(before, permutation));
    const bool frees = !before.empty() && !input.is_output() &&
                       std::ranges::all_of(input.uses(), [&](const Use& use) { return area_.has(use); });
    count(input, (cancels ? 0 : 1) - (frees ? 1 : 0));
  }

  void add_result(const Value& result, const Axes& restoring) {
    if (std::ranges::is_sorted(restoring)) return;
    bool is_needed = result.is_output();
    for (const Use& use : result.uses()) {
      if (area_.has(use)) continue;
      const Axes after = claim(use.node);
      is_needed |= after.empty();
      if (!after.empty() && std::ranges::is_sorted(composed(restoring, after))) count(result, -1);
    }
    count(result, is_needed ? 1 : 0);
  }

  const Area& area_;
  const std::unordered_set<const Node*>& spoken_for_;
};

// The permutations that would cancel a Transpose at the border.
std::set<Axes> candidates_for(const Area& area) {
  constexpr size_t kMost = 8;
  std::set<Axes> candidates;
  const auto add = [&](const Axes& permutation) {
    if (std::ssize(permutation) == area.rank && candidates.size() < kMost) candidates.insert(permutation);
  };
  for (const Value* input : area.inputs) add(inverse(constant_permutation(input->producer())));
  for (const Node* node : area.nodes) {
    for (const Use& use : node->result().uses()) add(constant_permutation(use.node));
  }
  return candidates;
}

void push_transposes(Transformation& pass, Graph& graph) {
  pass.sweep(graph, merging_transposes());
  merge_twins(pass, graph, "TRANSPOSE()");
  Layouts layouts;
  std::unordered_set<const Node*> spoken_for;
  for (const Area& area : AreaSearch(graph).areas) {
    std::pair<int, int64_t> best_change;
    Axes best;
    for (const Axes& permutation : candidates_for(area)) {
      const Balance balance(area, permutation, spoken_for);
      if (balance.change < best_change && balance.change.second <= 0)
        std::tie(best_change, best) = std::pair(balance.change, permutation);
    }
    if (best.empty()) continue;
    for (const Node* node : Balance(area, best, spoken_for).merged) spoken_for.insert(node);
    for (const Node* node : area.nodes) layouts[node->id()] = best;
  }
  change_layouts(pass, graph, layouts, "no other layout of the operators around it needs fewer Transposes");
}

const Pass kPassesForRegions[]{
    {.name = "convert_nchw_to_nhwc",
     .summary = "Runs operators on NCHW tensors in NHWC, with Transposes around each region of them.",
     .transform = convert_to_channels_last,
     .phase = Phase::kLayout},
    {.name = "push_transposes",
     .summary = "Gives each region of elementwise operators, pads, joins and reductions the layout that "
                "needs the fewest Transposes.",
     .level = 2,
     .transform = push_transposes,
     .phase = Phase::kLayout},
};

}  // namespace
}  // namespace circlet
