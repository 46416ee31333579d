// Gives each tensor its grid. Tensors that must agree are put in one group, which gets one range.
#include "quantize/plan.h"

#include <cmath>

#include "ops/codes.h"
#include "ops/layer_geometry.h"
#include "quantize/concatenations.h"
#include "quantize/disjoint_sets.h"
#include "quantize/masks.h"
#include "quantize/needed_ranges.h"
#include "quantize/operands.h"
#include "quantize/runtimes.h"
#include "quantize/whole_numbers.h"
#include "support/text.h"

namespace circlet {
namespace {

// Sharing a grid this much coarser costs the other readers less than a second rounding costs this one.
constexpr float kTolerableWidening = 1.25;
// Runtimes refuse, or overflow on, a sum with a scale much finer than its terms.
constexpr float kGreatestSumRatio = 128;
constexpr int kNoGroup = -1;

struct Group {
  Element element;
  Range range;
  std::optional<Grid> fixed;
  Role role = Role::kOwnRange;     // Of the operator that fixed the grid.
  bool has_other_readers = false;  // Besides the operators that join it.
  bool keeps_whole_numbers = false;
  float least_scale = 0;
};

Role result_role(const Node& node) {
  return node.activation() == Activation::TANH ? Role::kSignedUnitRange : role_of(node);
}

// In a model that is partly quantized: the codes that the value is made from, or is only turned into.
Coding coding_beside(const Value& value) {
  const Node* producer = value.producer();
  if (!producer) return {};
  if (producer->code() == Code::DEQUANTIZE) return Coding::of(producer->operand(0)->type);
  if (!has_one_reader(value) || shares_range(*producer)) return {};
  const Node& reader = *value.uses()[0].node;
  return reader.code() == Code::QUANTIZE ? Coding::of(reader.result().type) : Coding{};
}

class Planner {
 public:
  Planner(const CalibratedGraph& subject, const QuantizeSettings& settings, QuantizationPlan& plan)
      : subject_(subject),
        settings_(settings),
        rules_(rules_for(settings)),
        plan_(plan),
        must_be_whole_(whole_number_values(subject)),
        written_(subject.graph.value_id_limit(), kNoGroup),
        read_(subject.graph.node_id_limit()) {}

  void run(std::span<const Element> inputs, std::span<const Element> outputs) {
    const Graph& graph = subject_.graph;
    for (size_t i = 0; i < inputs.size(); ++i)
      written_[graph.inputs()[i]->id()] = group_of(*graph.inputs()[i], inputs[i]);
    for (const Node& node : graph.nodes()) group_tensors(node);
    std::vector<int> output_groups;
    for (size_t i = 0; i < outputs.size(); ++i)
      output_groups.push_back(group_of(*graph.outputs()[i], outputs[i]));
    for (const Node& node : graph.nodes()) limit_multiplier(node);

    const auto codings = [&](const std::vector<int>& groups) {
      std::vector<Coding> list;
      for (const int group : groups) list.push_back(coding(group));
      return list;
    };
    for (const std::vector<int>& groups : read_) plan_.reads.push_back(codings(groups));
    plan_.writes = codings(written_);
    plan_.outputs = codings(output_groups);
  }

  void write_notes(std::vector<Note>& notes) {
    if (settings_.weights_only) return;
    std::vector<const Value*> masked;
    for (const Node& node : subject_.graph.nodes()) {
      const Precision precision = plan_.precisions[node.id()];
      if (precision.activations != Element::INT16 && joins_unlike_parts(subject_, node))
        notes.push_back(unlike_parts_note(subject_, node, precision.is_float()));
      if (!precision.is_float() && absorbs_masks(node) &&
          ranges(precision.activations).holds_masks(*node.operand(0)))
        masked.push_back(node.operand(0));
    }
    if (masked.empty()) return;
    notes.push_back(
        {Note::Kind::kMask, subject_.key_of(*masked[0]),
         formatted("The huge negative mask in {}{} is clamped to the least value that has the same effect.",
                   quote(masked[0]->name), and_more(masked.size() - 1))});
  }

 private:
  const NeededRanges& ranges(Element element) {
    return ranges_.try_emplace(element, subject_, settings_.ranges, element).first->second;
  }

  int root(int index) { return sets_.root(index); }
  Group& group(int index) { return groups_[root(index)]; }

  // The group of the value as codes of that type. A constant has one for each reader.
  int group_of(const Value& value, Element element) {
    if (element == Element::FLOAT32 || value.type.element != Element::FLOAT32) return kNoGroup;
    const int next = static_cast<int>(groups_.size());
    if (!value.is_constant()) {
      const auto [form, is_new] = forms_.try_emplace({value.id(), element}, next);
      if (!is_new) return form->second;
    }
    Group added{.element = element,
                .range = ranges(element).of(value),
                .has_other_readers = !value.is_constant() && !has_one_reader(value),
                .keeps_whole_numbers = must_be_whole_[value.id()]};
    if (const Coding given = coding_beside(value); given.element == element) added.fixed = given.grid;
    if (written_[value.id()] != kNoGroup) fix(added, group(written_[value.id()]).role);
    groups_.push_back(added);
    return sets_.add();
  }

  void fix(Group& target, Role role) const {
    target.role = role;
    if (const std::optional<Grid> grid = fixed_grid(rules_, role, target.element)) target.fixed = grid;
  }

  void merge(int into, int from) {
    if (root(into) == root(from)) return;
    Group &whole = group(into), &part = group(from);
    whole.range = whole.range.united(part.range);
    whole.has_other_readers |= part.has_other_readers;
    whole.keeps_whole_numbers |= part.keeps_whole_numbers;
    if (part.fixed) std::tie(whole.fixed, whole.role) = std::tie(part.fixed, part.role);
    sets_.merge(into, from);
  }

  void group_tensors(const Node& node) {
    const Element element = plan_.precisions[node.id()].activations;
    if (element == Element::FLOAT32) return;
    std::vector<int>& reads = read_[node.id()];
    reads.assign(node.operands().size(), kNoGroup);
    for (const int position : data_positions(node))
      reads[position] = group_of(*node.operand(position), element);
    std::vector<int> results;
    for (const Value* result : node.results()) {
      const int index = written_[result->id()] = group_of(*result, element);
      if (index == kNoGroup) continue;
      results.push_back(index);
      fix(group(index), result_role(node));
      if (role_of(node) != Role::kWholeNumbers) continue;
      group(index).keeps_whole_numbers = true;
      group(index).least_scale = node.code() == Code::FLOOR_MOD ? 0 : 1;
    }
    if ((shares_range(node) || clamps_without_rescaling(rules_, node)) && !results.empty())
      share(node, results);
    // Equal values must get equal codes.
    if (results.empty() && reads.size() == 2 && data_positions(node).size() == 2) {
      groups_.push_back({element, group(reads[0]).range.united(group(reads[1]).range)});
      share(node, {sets_.add()});
    }
  }

  // An operand joins the results' group where that does it no harm, and is otherwise converted.
  void share(const Node& node, const std::vector<int>& results) {
    const int shared = results[0];
    for (const int result : results) merge(shared, result);
    group(shared).has_other_readers |= results.size() > 1;
    std::vector<int>& reads = read_[node.id()];
    const std::vector<int> positions = data_positions(node);
    const bool are_alike = std::ranges::all_of(positions, [&](int position) {
      const int first = reads[positions[0]], other = reads[position];
      return root(other) == root(first) || (group(other).fixed && group(other).fixed == group(first).fixed);
    });
    // Beyond the results' range, an operand of these two may as well saturate.
    const bool saturates = node.code() == Code::MAXIMUM || node.code() == Code::MINIMUM;
    for (const int position : positions) {
      const int index = std::exchange(reads[position], shared);
      const Group& part = group(index);
      if (node.operand(position)->is_constant() && saturates) continue;
      const bool is_harmless = !part.has_other_readers || part.range.united(group(shared).range).width() <=
                                                              kTolerableWidening * part.range.width();
      if (are_alike || (!part.fixed && is_harmless)) merge(shared, index);
    }
  }

  // A scale finer than that of one product gains nothing, and overflows in integer kernels.
  void limit_multiplier(const Node& node) {
    if (node.results().empty() || written_[node.result().id()] == kNoGroup) return;
    const auto scale = [&](int position) { return coding(read_[node.id()][position]).grid.scale; };
    float term = 0;
    if (node.code() == Code::ADD || node.code() == Code::SUB)
      term = std::max(scale(0), scale(1)) / kGreatestSumRatio;
    if (node.code() == Code::MUL || node.code() == Code::BATCH_MATMUL) term = scale(0) * scale(1);
    if (is_layer(node)) {
      const Grid weights =
          weight_grid(Range::of(node.operand(1)->constant()), plan_.precisions[node.id()].weights);
      term = scale(data_positions(node).at(0)) * weights.scale;
    }
    float& least = group(written_[node.result().id()]).least_scale;
    least = std::max(least, term);
  }

  Coding coding(int index) {
    if (index == kNoGroup) return {};
    const Group& found = group(index);
    if (found.fixed) return {found.element, *found.fixed};
    if (found.keeps_whole_numbers)
      return {found.element, whole_number_grid(found.range, found.element, found.least_scale)};
    Grid grid = activation_grid(found.range, found.element);
    grid.scale = std::max(grid.scale, found.least_scale);
    return {found.element, grid};
  }

  const CalibratedGraph& subject_;
  const QuantizeSettings& settings_;
  const Target rules_;
  QuantizationPlan& plan_;
  const std::vector<bool> must_be_whole_;
  std::map<Element, NeededRanges> ranges_;
  DisjointSets sets_;
  std::vector<Group> groups_;                     // Those at the roots count.
  std::map<std::pair<int, Element>, int> forms_;  // By value id and type.
  std::vector<int> written_;                      // By value id.
  std::vector<std::vector<int>> read_;            // By node id and operand position.
};

}  // namespace

Coding Coding::of(const Type& type) {
  const std::optional<kernels::Encoding> encoding = encoding_of(type);
  return encoding ? Coding{type.element, {encoding->scale, encoding->zero_point}} : Coding{};
}

Type Coding::type(Shape shape) const {
  return is_float() ? Type{element, std::move(shape)} : quantized_type(std::move(shape), element, grid);
}

Range Coding::range() const {
  const auto real = [&](int64_t code) { return grid.scale * static_cast<float>(code - grid.zero_point); };
  return {real(code_range(element).min), real(code_range(element).max)};
}

QuantizationPlan plan_quantization(const CalibratedGraph& subject, const QuantizeSettings& settings,
                                   std::vector<Precision> precisions, std::span<const Element> inputs,
                                   std::span<const Element> outputs, std::vector<Note>& notes) {
  QuantizationPlan plan{std::move(precisions)};
  Planner planner(subject, settings, plan);
  planner.run(inputs, outputs);
  planner.write_notes(notes);
  return plan;
}

}  // namespace circlet
