#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace circlet {

// What a pattern found: its operators, and its tensors by name.
class Match {
 public:
  // The last operator of the pattern, whose results a rule replaces.
  const Node& root() const { return *nodes_.front(); }
  Value* operand(int position) const { return root().operand(position); }
  const Type& type() const { return root().result().type; }
  const Shape& shape() const { return type().shape; }

  // Null if the name is in a choice that was not taken.
  Value* operator[](std::string_view name) const;
  // The operator with this label.
  const Node& node(std::string_view label) const { return *(*this)[label]->producer(); }
  // The root first.
  const std::vector<const Node*>& nodes() const { return nodes_; }
  // The tensors that matched `#name` or a number.
  const std::vector<const Value*>& constants() const { return constants_; }

 private:
  friend class Pattern;

  std::vector<const Node*> nodes_;
  std::vector<const Value*> constants_;
  std::vector<std::pair<std::string_view, Value*>> names_;
};

// An expression to look for in a graph:  RELU(x) + (x - ABS(x)) * #alpha * 0.5
//
//   x            any tensor; a name that comes twice is the same tensor twice
//   #c           a constant
//   0.5          a constant of one element that is this number; to five digits unless a multiple of 1/2
//   MEAN(x)      an operator and its first operands; also custom.Erf(x), canonical.ReLU(x) and ANY(x)
//   + - * /      ADD, SUB, MUL and DIV; operators that commute match either way round
//   label:term   names an operator's result
//   a | b        the first that matches
class Pattern {
 public:
  // The text must outlive the pattern and its matches.
  explicit Pattern(std::string_view text);

  bool may_end_in(const Opcode& opcode) const { return may_end_in(top_, opcode); }
  // Offers each way in which the pattern ends in `root` to `accept`, until that returns true.
  bool find(const Node& root, const std::function<bool(const Match&)>& accept) const;

 private:
  struct Term {
    enum class Kind : uint8_t { kTensor, kConstant, kNumber, kOperator, kChoice };

    Kind kind = Kind::kTensor;
    std::string_view name;
    float number = 0;
    std::optional<Opcode> opcode;  // Empty for ANY.
    std::vector<Term> parts;
  };
  class Parser;
  class Search;

  static bool may_end_in(const Term& term, const Opcode& opcode);
  static bool may_fit(const Term& term, const Value* value);

  Term top_;
};

}  // namespace circlet
