#include "interpreter/plan.h"

#include <algorithm>

#include "interpreter/arena.h"
#include "interpreter/fusion.h"
#include "ops/microscaling.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet {
namespace {

void at_node(const Node& node, const auto& work) {
  in_context([&] { return describe(node); }, work);
}

}  // namespace

Tensor first_state(const Value& value) {
  if (value.data) return Tensor{value.type, *value.data}.dense().checked();
  return Tensor::zeros(value.type.with_shape(value.shape().settled()));
}

Plan::Plan(const Program& program, std::span<const Tensor> inputs, StateSlots& state, Runtime& runtime)
    : program_(program), state_(state), runtime_(runtime) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs_.push_back(&slot_to_write(*program.inputs[i]));
    inputs_.back()->type.shape = inputs[i].shape();
    add_watches(*program.inputs[i], input_watches_);
  }
  entries_.reserve(program.nodes.size());
  for (const Node* node : program.nodes) at_node(*node, [&] { add_step(*node); });
  for (const Value* output : program.outputs) outputs_.push_back(&slot_to_read(*output, false));

  fuse();
  lay_out_arena();
  prepare_steps();
}

Slot& Plan::slot_to_read(const Value& value, bool is_updated) {
  const bool is_state = !value.is_input() && (value.is_variable || (is_updated && value.data));
  const auto known = slots_.find(&value);
  if (known != slots_.end() && !(is_state && known->second.is_constant)) {
    // What an operator overwrites must be computed anew for each run.
    if (is_updated && known->second.is_constant)
      fail("it would overwrite the constant {}", quote(value.name));
    return known->second;
  }
  if (is_state) {
    const auto [entry, is_new] = state_.try_emplace(&value);
    if (is_new) {
      const Tensor first = first_state(value);
      entry->second.type = first.type;
      entry->second.assign(first);
    }
    entry->second.has_data = false;  // Its contents must not decide a planned shape.
    return entry->second;
  }
  if (value.stored.huffman_coded)
    fail("tensor {} is Huffman coded, which Circlet cannot decode", quote(value.name));
  if (!value.is_constant()) fail("tensor {} has no data, and no operator computes it", quote(value.name));
  return slots_[&value] = Slot::of(value.constant());
}

Slot& Plan::slot_to_write(const Value& value) {
  // A region may be given one result of a node that it runs for another.
  Slot& slot = slots_.contains(&value) ? discarded_.emplace_back() : slots_[&value];
  slot.type = value.type;
  slot.type.sparsity = nullptr;
  if (value.producer() && is_microscaled(slot.element())) slot.type.element = Element::FLOAT32;
  return slot;
}

void Plan::add_watches(const Value& value, std::vector<Watch>& watches) {
  for (ExecutionObserver* observer : program_.observers) {
    if (observer->wants_tensor(value)) watches.push_back({observer, &value, &slots_.at(&value)});
  }
}

void Plan::add_step(const Node& node) {
  Call call{.node = &node, .runtime = &runtime_};
  for (const Value* operand : node.operands()) {
    const Operand::Kind kind = definition_of(node).operand_at(static_cast<int>(call.operands.size())).kind;
    call.operands.push_back(operand ? &slot_to_read(*operand, kind == Operand::Kind::kState) : nullptr);
  }
  for (const Value* result : node.results()) call.results.push_back(&slot_to_write(*result));

  Entry& entry = entries_.emplace_back(Step(std::move(call)));
  entry.step.infer();
  if (entry.step.is_constant()) {
    Step(entry.step.call).run();
    for (Slot* result : entry.step.call.results) result->is_constant = true;
    entry.is_folded = true;
  } else {
    entry.in_arena = entry.step.is_static();
  }
  for (ExecutionObserver* observer : program_.observers) {
    if (observer->wants_operator(node)) entry.observers.push_back(observer);
  }
  for (const Value* result : node.results()) add_watches(*result, entry.watches);
}

void Plan::fuse() {
  ReaderCounts readers;
  std::vector<Step*> candidates;
  for (const Slot* output : outputs_) ++readers[output];
  for (Entry& entry : entries_) {
    const Node& node = *entry.step.call.node;
    for (const Slot* operand : entry.step.call.operands) ++readers[operand];
    for (const Watch& watch : entry.watches) ++readers[watch.slot];
    if (entry.in_arena && entry.observers.empty() && !has_effects(node)) candidates.push_back(&entry.step);
  }
  fuse_steps(candidates, readers);
  std::erase_if(entries_, [](const Entry& entry) {
    return entry.step.is_absorbed || (entry.is_folded && entry.observers.empty() && entry.watches.empty());
  });
}

void Plan::prepare_steps() {
  for (Entry& entry : entries_) {
    if (entry.in_arena) at_node(*entry.step.call.node, [&] { entry.step.prepare(); });
  }
}

void Plan::lay_out_arena() {
  std::unordered_map<const Slot*, const Entry*> last_reader;
  for (const Entry& entry : entries_) {
    for (const Slot* source : entry.step.sources()) last_reader[source] = &entry;
    for (const Slot* result : entry.step.call.results) last_reader[result] = &entry;
  }
  for (const Slot* output : outputs_) last_reader[output] = nullptr;

  ArenaLayout layout;
  std::unordered_map<const Slot*, int64_t> offsets;
  for (const Entry& entry : entries_) {
    const Call& call = entry.step.call;
    for (Slot* result : entry.in_arena ? call.results : std::vector<Slot*>()) {
      at_node(*call.node, [&] { result->byte_size = result->type.byte_size(); });
      offsets[result] = layout.take(result->byte_size);
    }
    std::vector<const Slot*> touched = entry.step.sources();
    touched.insert(touched.end(), call.results.begin(), call.results.end());
    for (const Slot* slot : touched) {
      if (!offsets.contains(slot) || last_reader[slot] != &entry) continue;
      layout.give_back(offsets[slot], slot->byte_size);
      last_reader[slot] = nullptr;
    }
  }

  require(
      layout.size() < limits::kTensorBytes - 4096,
      "running the model needs {} MB for its activations, past the limit of 2 GiB; give it smaller inputs",
      layout.size() >> 20);
  uint8_t* const base = arena_.reserve<uint8_t>(layout.size() + Slot::kSlack);
  for (const Entry& entry : entries_) {
    for (Slot* result : entry.step.call.results) {
      if (entry.in_arena) result->data = base + offsets[result];
    }
  }
}

bool Plan::fits(std::span<const Tensor> inputs) const {
  return std::ranges::equal(inputs, inputs_, {}, &Tensor::shape, &Slot::shape);
}

void Plan::run(std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs_[i]->assign(inputs[i]);
    inputs_[i]->has_data = true;
  }
  for (auto& [value, slot] : state_) slot.has_data = true;
  for (const Watch& watch : input_watches_) watch.observer->tensor_written(*watch.value, *watch.slot);
  for (Entry& entry : entries_) {
    run_entry(entry);
    for (ExecutionObserver* observer : program_.observers) observer->step_finished(entry.step.call);
  }
}

void Plan::run_entry(Entry& entry) {
  const Call& call = entry.step.call;
  for (ExecutionObserver* observer : entry.observers) observer->before_operator(call);
  if (!entry.is_folded) at_node(*call.node, [&] { entry.step.run(); });
  for (ExecutionObserver* observer : entry.observers) observer->after_operator(call);
  for (const Watch& watch : entry.watches) watch.observer->tensor_written(*watch.value, *watch.slot);
}

}  // namespace circlet
