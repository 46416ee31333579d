// RNNs and LSTMs: for one step, for a sequence, and for a sequence in both directions.
#include <set>

#include "ops/cell.h"
#include "ops/sizes.h"
#include "support/checked.h"

namespace circlet {
namespace {

// A list of operands whose names are put together.
class Operands : public std::vector<Operand> {
 public:
  Operands() { emplace_back("input"); }

  Operands& rnn(const std::string& prefix) {
    add(prefix + "weights", kWeights);
    add(prefix + "recurrent_weights", kWeights);
    add(prefix + "bias", kBias, true);
    return add(prefix + "hidden_state", kState);
  }

  Operands& lstm(const std::string& prefix) {
    for (const char* source : {"input_to_", "recurrent_to_"}) {
      for (const char* gate : kGates) add(prefix + source + gate, kWeights, gate == kGates[0]);
    }
    for (const char* gate : {"input", "forget", "output"}) add(prefix + "cell_to_" + gate, kWeights, true);
    each_gate(prefix, "_bias", kBias);
    add(prefix + "projection", kWeights, true);
    return add(prefix + "projection_bias", kBias, true);
  }

  Operands& lstm_state(const std::string& prefix) {
    add(prefix + "hidden_state", kState);
    return add(prefix + "cell_state", kState);
  }

  Operands& each_gate(const std::string& before, const char* after, Operand::Kind kind = kWeights) {
    for (const char* gate : kGates) add(before + gate + after, kind, true);
    return *this;
  }

  Operands& add(const std::string& name, Operand::Kind kind, bool is_optional = false) {
    static std::set<std::string> names;
    emplace_back(names.insert(name).first->c_str(), kind).is_optional = is_optional;
    return *this;
  }

 private:
  using enum Operand::Kind;
  static constexpr const char* kGates[] = {"input", "forget", "cell", "output"};
};

bool is_bidirectional(const Call& call) { return call.options().has("merge_outputs"); }

std::vector<CellOperands> cells_of(const Call& call) {
  if (!is_bidirectional(call)) return {{call, ""}};
  return {{call, "forward_"}, {call, "backward_"}};
}

// The input is [batch, size] for one step, and else [batch, time, size] or [time, batch, size].
std::vector<Shape> sequence_shapes(const Call& call) {
  const Shape input = expect_rank(call, "input", call.options().has("time_major") ? 3 : 2);
  std::vector<Shape> shapes;
  for (const CellOperands& cell : cells_of(call)) {
    if (!shapes.empty() && call.options().flag("merge_outputs")) {
      shapes[0][-1] = size_sum(shapes[0][-1], cell.outputs());
    } else {
      shapes.emplace_back(input)[-1] = cell.outputs();
    }
  }
  return shapes;
}

// One cell's pass over all sequences. Its outputs go to the result from `first_column` on.
Run sweep(const CellOperands& operands, bool is_backward, const Slot& result, int first_column) {
  const Call& call = operands.call;
  const Shape& shape = call.operand("input").shape();
  const bool is_time_major = shape.rank() == 3 && call.options().flag("time_major");
  const int batches = shape[is_time_major ? 1 : 0];
  const int steps = shape.rank() == 2 ? 1 : shape[is_time_major ? 0 : 1];

  CellInputs inputs{&call.operand("input"), nullptr, size_product(batches, steps), batches};
  if (is_bidirectional(call) && call.optional("auxiliary_input")) {
    expect_shape(call, "auxiliary_input", {shape[0], shape[1], kDynamic});
    // Without weights of its own, it is the input of the backward cell.
    if (operands.find("auxiliary_weights") || operands.find("auxiliary_to_output")) {
      inputs.auxiliary = &call.operand("auxiliary_input");
    } else if (is_backward) {
      inputs.input = &call.operand("auxiliary_input");
    }
  }
  return [=, cell = make_cell(operands, inputs), &result] {
    cell->start();
    for (int i = 0; i < inputs.rows; ++i) {
      const int batch = i / steps, time = is_backward ? steps - 1 - i % steps : i % steps;
      const int row = is_time_major ? time * batches + batch : batch * steps + time;
      std::ranges::copy(cell->step(row, batch),
                        &result.values<float>()[row * result.shape()[-1] + first_column]);
    }
  };
}

Run run_sequences(const Call& call) {
  const std::vector<CellOperands> cells = cells_of(call);
  const Run forward = sweep(cells[0], false, call.result(), 0);
  if (cells.size() == 1) return forward;
  const bool merges = call.options().flag("merge_outputs");
  return [forward,
          backward = sweep(cells[1], true, call.result(merges ? 0 : 1), merges ? cells[0].outputs() : 0)] {
    forward();
    backward();
  };
}

// Each weight is used once for each input vector.
int64_t sequence_multiply_adds(const Call& call) {
  int64_t weights = 0;
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    if (call.operands[i] && definition_of(*call.node).operand_at(i).kind == Operand::Kind::kWeights)
      weights += checked_int(call.operands[i]->shape().settled().count());
  }
  return checked_multiply(weights, without_axis(call.operand(0).shape().settled(), -1).count());
}

Operator recurrent(Code code, std::vector<Operand> operands) {
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = sequence_shapes,
      .has_effects = true,
      .multiply_adds = sequence_multiply_adds,
      .kernel = run_sequences,
  };
}

const Operator kRecurrent[] = {
    recurrent(Code::RNN, Operands().rnn("")),
    recurrent(Code::UNIDIRECTIONAL_SEQUENCE_RNN, Operands().rnn("")),
    recurrent(Code::BIDIRECTIONAL_SEQUENCE_RNN,
              Operands()
                  .rnn("forward_")
                  .rnn("backward_")
                  .add("auxiliary_input", Operand::Kind::kData, true)
                  .add("forward_auxiliary_weights", Operand::Kind::kWeights, true)
                  .add("backward_auxiliary_weights", Operand::Kind::kWeights, true)),
    recurrent(Code::LSTM, Operands().lstm("").lstm_state("").each_gate("", "_layer_norm")),
    recurrent(Code::UNIDIRECTIONAL_SEQUENCE_LSTM,
              Operands().lstm("").lstm_state("").each_gate("", "_layer_norm")),
    recurrent(Code::BIDIRECTIONAL_SEQUENCE_LSTM, Operands()
                                                     .lstm("forward_")
                                                     .lstm("backward_")
                                                     .lstm_state("forward_")
                                                     .lstm_state("backward_")
                                                     .add("auxiliary_input", Operand::Kind::kData, true)
                                                     .each_gate("forward_auxiliary_to_", "")
                                                     .each_gate("backward_auxiliary_to_", "")),
};

}  // namespace
}  // namespace circlet
