// The cells of RNNs and LSTMs, which find their operands by name.
#pragma once

#include "ir/call.h"

namespace circlet {

// The operands of one cell. A bidirectional operator has two cells, whose names start differently.
struct CellOperands {
  const Call& call;
  std::string prefix;

  // Null if omitted, or if the operator has no such operand.
  Slot* find(const std::string& name) const;
  // These fail unless the operand has `count` values.
  Slot* find(const std::string& name, int64_t count) const;
  Slot& get(const std::string& name, int64_t count) const;

  // The size of the cell's output.
  int outputs() const;
};

// What a cell reads: `rows` input vectors, which belong to `batches` sequences.
struct CellInputs {
  const Slot* input;
  const Slot* auxiliary;  // May be null.
  int rows;
  int batches;
};

class Cell {
 public:
  virtual ~Cell() = default;
  // Applies the input weights to all rows at once.
  virtual void start() = 0;
  // Updates the state of one sequence from one row, and returns its output.
  virtual std::span<const float> step(int row, int batch) = 0;
};

// An LSTM if the operator has a cell state, and else a plain RNN.
std::shared_ptr<Cell> make_cell(const CellOperands& operands, const CellInputs& inputs);

}  // namespace circlet
