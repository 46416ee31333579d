#include "quantize/gptq/replay.h"

#include <algorithm>

#include "quantize/compare/recorder.h"

namespace circlet {

Legs::Legs(const Graph& graph, std::span<const Siblings> turns)
    : regions(turns.size()), last_read(turns.size()) {
  const int legs = static_cast<int>(turns.size());
  std::vector<int> leg_of_node(graph.node_id_limit(), -1);
  for (int turn = 0; turn < legs; ++turn) {
    for (const Node* layer : turns[turn]) leg_of_node[layer->id()] = turn + 1;
  }
  // What follows from constants alone is in no leg. Each leg that needs it computes it.
  const auto leg_of = [&](const Value& value) {
    return value.producer() ? leg_of_node[value.producer()->id()] : value.is_input() ? 0 : -1;
  };
  for (const Node& node : graph.nodes()) {
    for (const Value* operand : node.operands()) {
      if (operand) leg_of_node[node.id()] = std::max(leg_of_node[node.id()], leg_of(*operand));
    }
  }
  for (const Value& value : graph.values()) {
    const int made = leg_of(value);
    if (made < 0 || made >= legs) continue;
    int last = made;
    for (const Use& use : value.uses()) {
      const int read = leg_of_node[use.node->id()];
      last = std::max(last, read);
      if (read == legs || (read == made && !value.is_input())) continue;
      std::vector<const Value*>& inputs = regions[read].inputs;
      if (inputs.empty() || inputs.back() != &value) inputs.push_back(&value);
    }
    if (last > made && !value.is_input()) regions[made].outputs.push_back(&value);
    if (last < legs) last_read[last].push_back(&value);
  }
}

bool Legs::suit(const Graph& graph) {
  const auto is_shared_state = [](const Value& value) {
    return value.is_variable && value.uses().size() > 1;
  };
  return !std::ranges::contains(graph.nodes(), Code::VAR_HANDLE, &Node::code) &&
         !std::ranges::contains(graph.nodes(), Code::CALL_ONCE, &Node::code) &&
         std::ranges::none_of(graph.values(), is_shared_state);
}

int64_t Legs::peak_bytes() const {
  std::unordered_map<const Value*, int64_t> sizes;
  int64_t bytes = 0, peak = 0;
  for (size_t leg = 0; leg < regions.size(); ++leg) {
    for (const Value* value : regions[leg].outputs)
      bytes += sizes[value] = value->shape().settled().count() * bits_of(value->type.element) / 8;
    for (const Value* value : last_read[leg]) bytes -= sizes[value];
    peak = std::max(peak, bytes);
  }
  return peak;
}

Replay::Replay(const Module& module, std::span<const Siblings> turns, std::span<const Sample> samples)
    : module_(module), legs_(module.main(), turns), held_(samples.size()) {
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    for (size_t i = 0; const Value* input : module.main().inputs())
      held_[sample][input] = encoded_like(*input, samples[sample].at(i++));
  }
}

bool Replay::step() {
  const Region& region = legs_.regions[leg_];
  auto& held = held_[sample_];
  if (!interpreter_) interpreter_.emplace(module_, region);
  std::vector<Tensor> inputs;
  for (const Value* input : region.inputs) inputs.push_back(held.at(input));
  for (const Value* value : legs_.last_read[leg_]) held.erase(value);
  interpreter_->reset_state();
  for (size_t i = 0; Tensor& output : interpreter_->run(inputs))
    held[region.outputs[i++]] = std::move(output);

  if (++sample_ < held_.size()) return true;
  interpreter_.reset();
  sample_ = 0;
  ++leg_;
  return false;
}

std::optional<Tensor> Replay::find(size_t sample, const Value* value) const {
  if (value && value->is_constant()) return value->constant();
  const auto found = held_[sample].find(value);
  return found == held_[sample].end() ? std::nullopt : std::optional(found->second);
}

}  // namespace circlet
