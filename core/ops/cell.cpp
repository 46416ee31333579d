#include "ops/cell.h"

#include <cmath>

#include "kernels/elementwise.h"
#include "ops/activation.h"
#include "ops/dense.h"
#include "ops/sizes.h"

namespace circlet {
namespace {

using Reals = std::span<float>;

// Not one of the file's activations.
constexpr auto kLogistic = static_cast<Activation>(-1);

void activate(Activation activation, Reals x) {
  if (const std::optional<kernels::Clamp> limits = clamp_of(activation))
    return kernels::clamp(x.data(), x.size(), *limits, x.data());
  require(activation == Activation::TANH || activation == kLogistic, "Circlet cannot run its activation");
  kernels::unary(activation == kLogistic ? kernels::Unary::kLogistic : kernels::Unary::kTanh, x.data(),
                 x.size(), x.data());
}

// A limit of 0 means none.
void clip(float limit, Reals x) {
  if (limit > 0) kernels::clamp(x.data(), x.size(), {-limit, limit}, x.data());
}

void add_products(const Slot& weights, std::span<const float> x, Reals sums) {
  const Reals factors = weights.values<float>();
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += factors[i] * x[i];
}

// (x − mean) / √(variance + 1e−8) · coefficients + bias
void normalize(const Slot& coefficients, const Slot* bias, Reals x) {
  double mean = 0, variance = 0;
  for (const double value : x) mean += value / x.size();
  for (const double value : x) variance += (value - mean) * (value - mean) / x.size();
  const double scale = 1 / std::sqrt(variance + 1e-8);
  const Reals factors = coefficients.values<float>(), shifts = bias ? bias->values<float>() : Reals();
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = static_cast<float>((x[i] - mean) * scale) * factors[i] + (bias ? shifts[i] : 0);
}

struct GateNames {
  std::string weights, auxiliary_weights, recurrent_weights, bias, peephole, layer_norm;

  static GateNames of_lstm(const std::string& gate) {
    return {"input_to_" + gate, "auxiliary_to_" + gate, "recurrent_to_" + gate,
            gate + "_bias",     "cell_to_" + gate,      gate + "_layer_norm"};
  }
};

// W·x + W′·x′ + R·h + p ⊙ c + b
class Gate {
 public:
  Gate(const CellOperands& operands, const GateNames& names, const CellInputs& inputs, int units)
      : inputs_(inputs),
        units_(units),
        bias_(operands.find(names.bias, units)),
        peephole_(operands.find(names.peephole, units)),
        layer_norm_(operands.find(names.layer_norm, units)),
        weights_(matrix(operands, names.weights, inputs.input->shape()[-1]), layer_norm_ ? nullptr : bias_),
        sums_(Type{.shape = {inputs.rows, units}}.checked_count()) {
    if (inputs.auxiliary)
      auxiliary_.emplace(matrix(operands, names.auxiliary_weights, inputs.auxiliary->shape()[-1]));
    const Options& options = operands.call.options();
    if (options.has("diagonal_recurrent_tensors") && options.flag("diagonal_recurrent_tensors")) {
      diagonal_ = &operands.get(names.recurrent_weights, common_size(units, operands.outputs(), "the units"));
    } else {
      recurrent_.emplace(matrix(operands, names.recurrent_weights, operands.outputs()));
    }
  }

  void start() {
    weights_.apply(inputs_.input->values<float>().data(), inputs_.rows, sums_.data());
    if (auxiliary_) auxiliary_->add_to(inputs_.auxiliary->values<float>().data(), inputs_.rows, sums_.data());
  }

  // To call once for each row.
  Reals open(int row, Reals hidden, Reals cell, Activation activation) {
    const Reals sums = std::span(sums_).subspan(row * units_, units_);
    diagonal_ ? add_products(*diagonal_, hidden, sums) : recurrent_->add_to(hidden.data(), 1, sums.data());
    if (peephole_) add_products(*peephole_, cell, sums);
    if (layer_norm_) normalize(*layer_norm_, bias_, sums);
    activate(activation, sums);
    return sums;
  }

 private:
  const Slot& matrix(const CellOperands& operands, const std::string& name, int columns) const {
    expect_shape(operands.call, operands.prefix + name, {units_, columns});
    return *operands.find(name);
  }

  CellInputs inputs_;
  int units_;
  const Slot *bias_, *peephole_, *layer_norm_, *diagonal_ = nullptr;
  Dense weights_;
  std::optional<Dense> auxiliary_, recurrent_;
  std::vector<float> sums_;
};

// An operand that holds one row for each sequence.
class State {
 public:
  State(const CellOperands& operands, const std::string& name, int batches, int size)
      : slot_(operands.get(name, int64_t{batches} * size)), size_(size) {}

  Reals of(int batch) const { return slot_.values<float>().subspan(batch * size_, size_); }

 private:
  const Slot& slot_;
  size_t size_;
};

// h ← act(W·x + R·h + b)
class RnnCell : public Cell {
 public:
  RnnCell(const CellOperands& operands, const CellInputs& inputs)
      : gate_(operands, {"weights", "auxiliary_weights", "recurrent_weights", "bias"}, inputs,
              operands.outputs()),
        hidden_(operands, "hidden_state", inputs.batches, operands.outputs()),
        activation_(operands.call.node->activation()) {}

  void start() override { gate_.start(); }

  std::span<const float> step(int row, int batch) override {
    std::ranges::copy(gate_.open(row, hidden_.of(batch), {}, activation_), hidden_.of(batch).begin());
    return hidden_.of(batch);
  }

 private:
  Gate gate_;
  State hidden_;
  Activation activation_;
};

// c ← f ⊙ c + i ⊙ g, and h ← P·(o ⊙ act(c)). Without an input gate, i = 1 − f.
class LstmCell : public Cell {
 public:
  LstmCell(const CellOperands& operands, const CellInputs& inputs, int units)
      : forget_(operands, GateNames::of_lstm("forget"), inputs, units),
        candidate_(operands, GateNames::of_lstm("cell"), inputs, units),
        output_(operands, GateNames::of_lstm("output"), inputs, units),
        hidden_(operands, "hidden_state", inputs.batches, operands.outputs()),
        cell_(operands, "cell_state", inputs.batches, units),
        activation_(operands.call.node->activation()),
        cell_clip_(operands.call.options().real("cell_clip")),
        projection_clip_(operands.call.options().real("proj_clip")) {
    if (operands.find("input_to_input")) input_.emplace(operands, GateNames::of_lstm("input"), inputs, units);
    if (const Slot* projection = operands.find("projection")) {
      expect_shape(operands.call, operands.prefix + "projection", {operands.outputs(), units});
      projection_.emplace(*projection, operands.find("projection_bias"));
    }
  }

  void start() override {
    for (Gate* gate : {&forget_, &candidate_, &output_}) gate->start();
    if (input_) input_->start();
  }

  std::span<const float> step(int row, int batch) override {
    const Reals h = hidden_.of(batch), c = cell_.of(batch);
    const Reals f = forget_.open(row, h, c, kLogistic), g = candidate_.open(row, h, c, activation_);
    const Reals i = input_ ? input_->open(row, h, c, kLogistic) : Reals();
    for (size_t k = 0; k < c.size(); ++k) c[k] = f[k] * c[k] + (input_ ? i[k] : 1 - f[k]) * g[k];
    clip(cell_clip_, c);

    const Reals o = output_.open(row, h, c, kLogistic);
    const Reals shown = projection_ ? g : h;
    std::ranges::copy(c, shown.begin());
    activate(activation_, shown);
    for (size_t k = 0; k < c.size(); ++k) shown[k] *= o[k];
    if (projection_) {
      projection_->apply(shown.data(), 1, h.data());
      clip(projection_clip_, h);
    }
    return h;
  }

 private:
  std::optional<Gate> input_;
  Gate forget_, candidate_, output_;
  std::optional<Dense> projection_;
  State hidden_, cell_;
  Activation activation_;
  float cell_clip_, projection_clip_;
};

int rows_of(const Slot& matrix) { return matrix.shape()[0]; }

}  // namespace

Slot* CellOperands::find(const std::string& name) const {
  const bool exists =
      std::ranges::contains(definition_of(*call.node).operands, prefix + name, &Operand::name);
  return exists ? call.optional(prefix + name) : nullptr;
}

Slot* CellOperands::find(const std::string& name, int64_t count) const {
  return find(name) ? &get(name, count) : nullptr;
}

Slot& CellOperands::get(const std::string& name, int64_t count) const {
  Slot& slot = call.operand(prefix + name);
  require(slot.count() == count, "the operand '{}{}' has {} values, but needs {}", prefix, name, slot.count(),
          count);
  return slot;
}

int CellOperands::outputs() const {
  if (const Slot* projection = find("projection")) return rows_of(*projection);
  return rows_of(*find(find("cell_state") ? "input_to_output" : "weights"));
}

std::shared_ptr<Cell> make_cell(const CellOperands& operands, const CellInputs& inputs) {
  if (!operands.find("cell_state")) return std::make_shared<RnnCell>(operands, inputs);
  return std::make_shared<LstmCell>(operands, inputs, rows_of(*operands.find("input_to_output")));
}

}  // namespace circlet
