// Recurrent operators are spelled out, step by step.
#include <algorithm>

#include "passes/activations.h"
#include "passes/operands.h"
#include "passes/pass.h"
#include "passes/rules/recurrent.h"

namespace circlet {
namespace {

constexpr int kMostSteps = 10'000;

std::vector<Value*> steps_of(Builder& build, Value* sequence, int axis) {
  const int steps = sequence->shape()[axis];
  require(0 < steps && steps <= kMostSteps, "the number of steps is not known, or is above {}", kMostSteps);
  return build.add_node({Code::UNPACK, {{"num", steps}, {"axis", axis}}}, {sequence}).results();
}

Value* sequence_of(Builder& build, const std::vector<Value*>& steps, int axis) {
  if (steps.size() > 1)
    return build.add({Code::PACK, {{"values_count", steps.size()}, {"axis", axis}}}, steps);
  Shape shape = steps[0]->shape();
  shape.insert(shape.begin() + axis, 1);
  return build.reshape(steps[0], shape);
}

std::vector<Value*> gates_of(Builder& build, Value* sums, int count) {
  return build.add_node({Code::SPLIT, {{"num_splits", count}}}, {build.integer(1), sums}).results();
}

// The operands of an LSTM, by position. The first three start the four gates: input, forget, cell, output.
enum LstmOperand : uint8_t { kWeights = 1, kRecurrentWeights = 5, kBiases = 12, kHidden = 18, kCell = 19 };

Value* stacked_gates(Builder& build, const Node& lstm, int first) {
  const auto gates = lstm.operands().begin() + first;
  return folded(build, build.add_node(Code::CONCATENATION, {gates, gates + 4}))[0];
}

bool is_basic(const Node& lstm) {
  return std::ranges::all_of(std::views::iota(1, 24), [&](int position) {
    const Value* operand = lstm.operand(position);
    if (position == kHidden || position == kCell)
      return operand && operand->is_variable && !operand->data && !operand->is_input() &&
             !operand->producer() && operand->uses().size() == 1 && !operand->is_output();
    const bool is_wanted =
        position < kRecurrentWeights + 4 || (kBiases <= position && position < kBiases + 4);
    return is_wanted ? operand && is_dense_float(operand) : !operand;
  });
}

// c = σ(f) ⊙ c + σ(i) ⊙ g(candidate),  h = σ(o) ⊙ g(c), from zero.
Rewrite unroll_lstm(const Match& m, Builder& build) {
  const Node& lstm = m.root();
  if (!is_basic(lstm) || lstm.options.flag("diagonal_recurrent_tensors"))
    return decline(
        "it is not a float LSTM with four gates and a state of its own, without peepholes, projection or "
        "layer norm");
  const int time = lstm.options.flag("time_major") ? 0 : 1;
  const float clip = lstm.options.real("cell_clip");
  Value* weights = stacked_gates(build, lstm, kWeights);
  Value* recurrent = stacked_gates(build, lstm, kRecurrentWeights);
  Value* biases = stacked_gates(build, lstm, kBiases);
  const auto gated = [&](Value* gate, Value* value) {
    return build.add(Code::MUL, {build.add(Code::LOGISTIC, {gate}), value});
  };

  std::vector<Value*> outputs;
  Value* cell = nullptr;
  for (Value* input : steps_of(build, m["x"], time)) {
    Value* sums = build.add(Code::FULLY_CONNECTED, {input, weights, biases});
    if (cell)
      sums = build.add(Code::ADD,
                       {sums, build.add(Code::FULLY_CONNECTED, {outputs.back(), recurrent, nullptr})});
    const std::vector<Value*> gates = gates_of(build, sums, 4);
    Value* fresh = gated(gates[0], add_activation(build, gates[2], lstm.activation()));
    cell = cell ? build.add(Code::ADD, {gated(gates[1], cell), fresh}) : fresh;
    // With tanh, |c| grows by at most 1 a step.
    const bool may_reach_clip =
        lstm.activation() != Activation::TANH || static_cast<float>(outputs.size() + 1) > clip;
    if (clip > 0 && may_reach_clip)
      cell =
          build.add(Code::MAXIMUM, {build.add(Code::MINIMUM, {cell, build.real(clip)}), build.real(-clip)});
    outputs.push_back(gated(gates[3], add_activation(build, cell, lstm.activation())));
  }
  return sequence_of(build, outputs, time);
}

const Pass kUnroll{"unroll_unidirseqlstm",
                   "Spells out a UnidirectionalSequenceLSTM. Each run then starts from a zero state.",
                   0,
                   {{.name = "unroll_lstm",
                     .pattern = "UNIDIRECTIONAL_SEQUENCE_LSTM(x)",
                     .rewrite = unroll_lstm,
                     .phase = Phase::kRecognise,
                     .keeps_activation = true,
                     .may_have_effects = true}},
                   Pass::Changes::kResults};

}  // namespace

// With a = R·h + b and c = W·x + b′:  z = σ(a₀ + c₀),  r = σ(a₁ + c₁),  n = tanh(r ⊙ a₂ + c₂),  h ← n + z ⊙
// (h − n)
Value* unrolled_gru(Builder& build, const Node& gru, const std::vector<Value*>& operands) {
  Value* state = operands[5];
  // The two matrices may come in either order, which only their shapes show.
  const int recurrent = operands[1]->shape()[1] == state->shape()[1] ? 1 : 3;
  const auto gates = [&](Value* input, int first) {
    return gates_of(build, build.add(Code::FULLY_CONNECTED, {input, operands[first], operands[first + 1]}),
                    3);
  };
  const auto sum = [&](Value* a, Value* b) { return build.add(Code::ADD, {a, b}); };
  std::vector<Value*> states;
  for (Value* input : steps_of(build, operands[0], 0)) {
    const std::vector<Value*> a = gates(state, recurrent);
    const std::vector<Value*> c = gates(input, 4 - recurrent);
    Value* update = build.add(Code::LOGISTIC, {sum(a[0], c[0])});
    Value* reset = build.add(Code::LOGISTIC, {sum(a[1], c[1])});
    Value* candidate = build.add(Code::TANH, {sum(build.add(Code::MUL, {reset, a[2]}), c[2])});
    state = states.emplace_back(
        sum(candidate, build.add(Code::MUL, {update, build.add(Code::SUB, {state, candidate})})));
  }
  return sequence_of(build, gru.options.flag("return_sequences") ? states : std::vector{state}, 0);
}

}  // namespace circlet
