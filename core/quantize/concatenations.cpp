#include "quantize/concatenations.h"

#include "ir/region.h"
#include "quantize/operands.h"
#include "quantize/ranges.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr float kUnlikeRatio = 8;

bool is_join(const Node& node) { return node.code() == Code::CONCATENATION || node.code() == Code::PACK; }

// Null if no part varies.
const Value* narrowest_part(const CalibratedGraph& subject, const Node& node) {
  const auto width = [&](const Value* part) { return observed_range(subject.seen(*part)).width(); };
  std::vector<Value*> parts = activation_operands(node);
  std::erase_if(parts, [&](const Value* part) { return width(part) == 0; });
  return parts.empty() ? nullptr : std::ranges::min(parts, {}, width);
}

bool only_rearranges(const Node& node) {
  return std::ranges::contains(std::array{Code::RESHAPE, Code::TRANSPOSE, Code::SQUEEZE, Code::EXPAND_DIMS},
                               node.code());
}

// What the joins at the end of a model take, in order.
std::vector<Value*> parts_of(Value& output) {
  std::vector<Value*> parts, pending{&output};
  while (!pending.empty()) {
    Value* const value = pending.back();
    pending.pop_back();
    const Value* joined = value;
    while (value == &output && joined->producer() && only_rearranges(*joined->producer()))
      joined = joined->producer()->operand(0);
    const Node* join = joined->producer();
    if (join && is_join(*join) && shares_range(*join) && is_activation(*value) &&
        (value == &output || value->uses().size() == 1)) {
      pending.insert(pending.end(), join->operands().rbegin(), join->operands().rend());
    } else {
      parts.push_back(value);
    }
  }
  return parts;
}

}  // namespace

bool joins_unlike_parts(const CalibratedGraph& subject, const Node& node) {
  const Value* part = is_join(node) ? narrowest_part(subject, node) : nullptr;
  return part && observed_range(subject.seen(node.result())).width() >
                     kUnlikeRatio * observed_range(subject.seen(*part)).width();
}

std::vector<const Node*> joins_of_unlike_parts(const CalibratedGraph& subject, const Value& output) {
  // The tree of such operators, each with the index of its reader.
  std::vector<std::pair<const Node*, int>> tree;
  const auto visit = [&](const Value& value, int reader) {
    const Node* node = value.producer();
    if (node && (is_join(*node) || only_rearranges(*node)) && value.uses().size() == (reader < 0 ? 0 : 1))
      tree.emplace_back(node, reader);
  };
  visit(output, -1);
  for (int i = 0; i < std::ssize(tree); ++i) {
    for (const Value* operand : activation_operands(*tree[i].first)) visit(*operand, i);
  }
  std::vector<bool> leads_on(tree.size());
  std::vector<const Node*> nodes;
  for (size_t i = tree.size(); i-- > 0;) {
    const auto [node, reader] = tree[i];
    if (!leads_on[i] && !joins_unlike_parts(subject, *node)) continue;
    nodes.push_back(node);
    if (reader >= 0) leads_on[reader] = true;
  }
  return nodes;
}

Note unlike_parts_note(const CalibratedGraph& subject, const Node& node, bool is_float) {
  const Value& part = *narrowest_part(subject, node);
  const Range narrow = observed_range(subject.seen(part)), wide = observed_range(subject.seen(node.result()));
  const std::string_view remedy = is_float ? "so it stays float and each part keeps its own scale; for "
                                             "integers throughout, use --split-outputs"
                                           : "so that part gets few codes; use --split-outputs if this is an "
                                             "output, or else int16 for this layer";
  return {Note::Kind::kUnlikeParts, subject.key_of(node.result()),
          formatted("{} {} joins unlike ranges ({} spans {:.3g} to {:.3g}, the whole {:.3g} to {:.3g}), {}.",
                    node.opcode.name(), quote(node.result().name), quote(part.name), narrow.min, narrow.max,
                    wide.min, wide.max, remedy)};
}

Module split_outputs(Module module, std::vector<Element>& output_types) {
  Graph& graph = module.main();
  std::vector<Value*> outputs;
  std::vector<Element> types;
  std::vector<int> starts{0};
  for (Value* output : graph.outputs()) {
    for (Value* part : parts_of(*output)) outputs.push_back(part);
    if (output_types.size() > 1) types.resize(outputs.size(), output_types[starts.size() - 1]);
    starts.push_back(static_cast<int>(outputs.size()));
  }
  if (output_types.size() > 1) output_types = types;
  for (Signature& signature : module.signatures) {
    if (signature.graph != 0) continue;
    for (const auto& [name, position] : std::exchange(signature.outputs, {})) {
      const int first = starts[position], count = starts[position + 1] - first;
      for (int i = 0; i < count; ++i)
        signature.outputs.push_back({count == 1 ? name : formatted("{}_{}", name, i), first + i});
    }
  }
  graph.set_outputs(std::move(outputs));
  remove_dead_code(graph);
  return module;
}

}  // namespace circlet
