// LSTM, GRU and RNN, as FullyConnected and arithmetic. Circle's own recurrent operators keep their state from
// one run to the next, and can neither be given it nor return it.
#include "formats/onnx/converter.h"
#include "formats/onnx/subgraphs.h"

namespace circlet::onnx {
namespace {

// A longer sequence, or one of dynamic length, becomes a While.
constexpr int kUnrolledSteps = 128;

// One direction of a layer.
class Cell {
 public:
  Cell(const Source& n, int gates, int direction) : n_(n), gates_(gates), direction_(direction) {
    hidden_ = n.input(2).fixed_size(2);
    require(n.input(2).shape().rank() == 3 && n.input(2).size(1) == int64_t{gates} * hidden_ && hidden_ > 0,
            "the recurrent weights have the shape {}", to_string(n.input(2).shape()));
  }

  // The part of the gates that needs no state, for all steps at once.
  Array project(Array x) const {
    const Array product = matmul(x, transpose(own(1), {1, 0}));
    if (!n_.optional(3)) return product;
    return product + (resets_late() ? bias(0) : bias(0) + bias(1));
  }

  // [h], or for an LSTM [h, c].
  Arrays initial_state(const Size& batch) const {
    Arrays state;
    for (int position = 5; position <= (gates_ == 4 ? 6 : 5); ++position) {
      state.push_back(n_.optional(position) ? pick(n_.input(position), n_.flag("layout"), direction_)
                                            : expand(number(n_.emitter, 0), {batch, hidden_}));
    }
    return state;
  }

  Arrays step(Array projected, const Arrays& state) const {
    const Array weights = own(2).inside(projected.emitter()), h = state[0];
    if (gates_ == 3) return {gru_step(projected, weights, h)};
    const Array sums = projected + matmul(h, transpose(weights, {1, 0}));
    if (gates_ == 1) return {activate(sums, 0, "Tanh")};

    // The gates are in the order input, output, forget, cell. The first three may look at the cell.
    const Arrays parts = split(sums, 1, Sizes(4, hidden_));
    const auto gate = [&](int i, Array c) {
      if (!n_.optional(7)) return activate(parts[i], 0, "Sigmoid");
      return activate(parts[i] + c * part_of(own(7), i, 1).inside(c.emitter()), 0, "Sigmoid");
    };
    const Array c = gate(2, state[1]) * state[1] + gate(0, state[1]) * activate(parts[3], 1, "Tanh");
    return {gate(1, c) * activate(c, 2, "Tanh", false), c};
  }

 private:
  Array own(int position) const { return pick(n_.input(position), 0, direction_); }
  Array part_of(Array x, int64_t first, int64_t count, int axis = 0) const {
    return slice(x, {{axis, first * hidden_, (first + count) * hidden_}});
  }
  // Of the input's weights, or of the recurrent ones.
  Array bias(int which) const { return part_of(own(3), which * gates_, gates_); }
  bool resets_late() const { return n_.flag("linear_before_reset"); }

  Array activate(Array x, int index, std::string_view usual, bool clips = true) const {
    const std::vector<std::string_view>& names = n_.attribute("activations").texts;
    const size_t position = direction_ * (gates_ == 1 ? 1 : gates_ - 1) + index;
    require(names.empty() || position < names.size(), "'activations' is too short");
    const std::string_view name = names.empty() ? usual : names[position];
    if (clips && n_.has("clip")) x = clamp(x, -n_.real("clip", 0), n_.real("clip", 0));
    return apply(name == "Sigmoid" ? Code::LOGISTIC : name == "Tanh" ? Code::TANH : Code::RELU, x);
  }

  // The gates are in the order update, reset, candidate.
  Array gru_step(Array projected, Array weights, Array h) const {
    Array recurrent = matmul(h, transpose(resets_late() ? weights : part_of(weights, 0, 2), {1, 0}));
    if (resets_late() && n_.optional(3)) recurrent = recurrent + bias(1).inside(h.emitter());
    const Array gates = activate(part_of(projected, 0, 2, 1) + part_of(recurrent, 0, 2, 1), 0, "Sigmoid");
    const Array update = part_of(gates, 0, 1, 1), reset = part_of(gates, 1, 1, 1);
    const Array memory = resets_late() ? reset * part_of(recurrent, 2, 1, 1)
                                       : matmul(reset * h, transpose(part_of(weights, 2, 1), {1, 0}));
    const Array candidate = activate(part_of(projected, 2, 1, 1) + memory, 1, "Tanh");
    return candidate + update * (h - candidate);
  }

  const Source& n_;
  int gates_;
  int direction_;
  int hidden_;
};

// The next state, and then the step's output. Past its length, a sequence keeps its state and gives zeros.
Arrays advance(const Source& n, const Cell& cell, Array projected, Array time, const Arrays& state) {
  Arrays next = cell.step(projected, state);
  next.push_back(next[0]);
  if (!n.optional(4)) return next;
  const Array goes_on = time < unsqueeze(cast(n.input(4), Element::INT32), 1).inside(time.emitter());
  for (size_t i = 0; i < next.size(); ++i)
    next[i] = where(goes_on, next[i], i < state.size() ? Term(state[i]) : 0);
  return next;
}

// The last state, and then the outputs as [steps, batch, hidden].
Arrays run_direction(const Source& n, const Cell& cell, Array x, bool is_reversed) {
  const Array projected = cell.project(x);
  const Size steps = x.size(0);
  Arrays state = cell.initial_state(x.size(1));
  if (steps.number > 0 && steps.number <= kUnrolledSteps) {
    Arrays outputs = split(projected, 0, Sizes(steps.number, 1));
    for (int i = 0; i < steps.number; ++i) {
      const int64_t time = is_reversed ? steps.number - 1 - i : i;
      state = advance(n, cell, squeeze(outputs[time], 0), scalar(n.emitter, time), state);
      outputs[time] = state.back();
      state.pop_back();
    }
    state.push_back(stack(outputs, 0));
    return state;
  }

  state.push_back(expand(number(n.emitter, 0), {steps, x.size(1), state[0].size(1)}));
  return repeat(steps, state, [&](Array step, const Arrays& before) {
    Emitter& inner = step.emitter();
    const Array time = is_reversed ? scalar(n.emitter, steps).inside(inner) - 1 - step : step;
    Arrays after =
        advance(n, cell, gather(projected.inside(inner), 0, time), time, {before.begin(), before.end() - 1});
    after.back() = before.back().with(
        inner.add(Code::DYNAMIC_UPDATE_SLICE, {before.back().value(), unsqueeze(after.back(), 0).plain(),
                                               inner.vector_of({time.elements()[0], 0, 0})}));
    return after;
  });
}

// With `layout`, the batch comes first in the input, the states and the output.
Arrays recur(int gates, const Source& n) {
  require(reals(n.input()).rank() == 3, "the input needs 3 axes");
  const bool is_batch_first = n.flag("layout");
  const Array x = is_batch_first ? move_axis(n.input(), 0, 1) : n.input();
  const std::string_view way = n.text("direction", "forward");
  Arrays outputs;
  std::vector<Arrays> states(gates == 4 ? 2 : 1);
  for (int direction = 0; direction < (way == "bidirectional" ? 2 : 1); ++direction) {
    const Arrays results = run_direction(n, Cell(n, gates, direction), x, way == "reverse" || direction == 1);
    outputs.push_back(results.back());
    for (size_t i = 0; i < states.size(); ++i) states[i].push_back(results[i]);
  }
  // Exporters go on to join the directions along the last axis, which this order makes free.
  const Array joined = reshape(concat(outputs, 2), 2, 3, {std::ssize(outputs), n.input(2).size(2)});
  Arrays results{is_batch_first ? move_axis(joined, 1, 0) : move_axis(joined, 2, 1)};
  for (const Arrays& state : states) results.push_back(stack(state, is_batch_first));
  return results;
}

#define RECURRENT \
  "activations=Sigmoid|Tanh|Relu clip direction=forward|reverse|bidirectional hidden_size layout"

const Converter kConvertersForRecurrent[]{
    {"RNN", RECURRENT " output_sequence", std::bind_front(recur, 1)},
    {"GRU", RECURRENT " linear_before_reset output_sequence", std::bind_front(recur, 3)},
    {"LSTM", RECURRENT " input_forget=0 output_sequence", std::bind_front(recur, 4)},
};

}  // namespace
}  // namespace circlet::onnx
