#include "passes/pattern.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "support/text.h"

namespace circlet {

namespace {

bool is_commutative(const Node& node) {
  const Code code = node.code();
  return code == Code::ADD || code == Code::MUL || code == Code::MAXIMUM || code == Code::MINIMUM ||
         code == Code::SQUARED_DIFFERENCE;
}

}  // namespace

Value* Match::operator[](std::string_view name) const {
  for (const auto& [known, value] : names_) {
    if (known == name) return value;
  }
  return nullptr;
}

class Pattern::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Term whole() {
    Term term = choice();
    require(rest_.empty(), "unexpected {}", quote(rest_));
    return term;
  }

 private:
  Term choice() {
    Term term = sum();
    while (take('|')) term = {.kind = Term::Kind::kChoice, .parts = {term, sum()}};
    return term;
  }

  Term sum() { return chain(&Parser::product, "+-", {Code::ADD, Code::SUB}); }
  Term product() { return chain(&Parser::factor, "*/", {Code::MUL, Code::DIV}); }

  // Parts joined from left to right by either of two signs.
  Term chain(Term (Parser::*part)(), std::string_view signs, std::array<Code, 2> codes) {
    Term term = (this->*part)();
    for (bool first = false; (first = take(signs[0])) || take(signs[1]);) {
      term = {
          .kind = Term::Kind::kOperator, .opcode = codes[first ? 0 : 1], .parts = {term, (this->*part)()}};
    }
    return term;
  }

  Term factor() {
    if (take('(')) {
      Term term = choice();
      expect(')');
      return term;
    }
    if (take('#')) return {.kind = Term::Kind::kConstant, .name = word()};
    const std::string_view name = word();
    if (name[0] == '-' || std::isdigit(name[0]))
      return {.kind = Term::Kind::kNumber, .number = std::stof(std::string(name))};
    if (take('(')) return call(name);
    Term term = take(':') ? factor() : Term();
    term.name = name;
    return term;
  }

  Term call(std::string_view name) {
    constexpr std::string_view kCustom = "custom.";
    Term term{.kind = Term::Kind::kOperator};
    term.opcode = name.starts_with(kCustom) ? Opcode::custom(std::string(name.substr(kCustom.size())))
                                            : Opcode::named(name);
    require(term.opcode || name == "ANY", "there is no operator {}", name);
    while (!take(')')) {
      if (!term.parts.empty()) expect(',');
      term.parts.push_back(choice());
    }
    return term;
  }

  std::string_view word() {
    skip_spaces();
    const size_t length = std::min(rest_.find_first_of(" \n(),:|+-*/", 1), rest_.size());
    require(length > 0, "it ends too soon");
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  bool take(char sign) {
    skip_spaces();
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char sign) {
    if (!take(sign)) fail("expected '{}' before {}", sign, quote(rest_));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size())); }

  std::string_view rest_;
};

// Backtracks over choices and operand orders. It recurses on the size of the pattern, not of the graph.
class Pattern::Search {
 public:
  explicit Search(const std::function<bool(const Match&)>& accept) : accept_(accept) {}

  // Whether the term fits the value, and then all waiting goals fit theirs.
  bool fit(const Term& term, Value* value) {
    if (!value) return false;
    const Value* named = term.name.empty() ? nullptr : match_[term.name];
    if (named && named != value) return false;

    const std::array sizes{match_.nodes_.size(), match_.constants_.size(), match_.names_.size()};
    if (!term.name.empty() && !named) match_.names_.emplace_back(term.name, value);
    if (fit_kind(term, *value)) return true;
    match_.nodes_.resize(sizes[0]);
    match_.constants_.resize(sizes[1]);
    match_.names_.resize(sizes[2]);
    return false;
  }

 private:
  struct Goal {
    const Term* term;
    Value* value;
  };

  static bool is_number(const Value& value, float number) {
    if (value.shape().count() != 1 || value.type.element == Element::STRING) return false;
    const float tolerance = std::fmod(number, 0.5F) == 0 ? 0 : 1e-5F * std::abs(number);
    return std::abs(value.constant().reals()[0] - number) <= tolerance;
  }

  bool fit_kind(const Term& term, Value& value) {
    switch (term.kind) {
      case Term::Kind::kTensor:
        return fit_waiting();
      case Term::Kind::kConstant:
      case Term::Kind::kNumber:
        if (!value.is_constant() || (term.kind == Term::Kind::kNumber && !is_number(value, term.number)))
          return false;
        match_.constants_.push_back(&value);
        return fit_waiting();
      case Term::Kind::kChoice:
        return std::ranges::any_of(term.parts, [&](const Term& part) { return fit(part, &value); });
      case Term::Kind::kOperator:
        break;
    }
    const Node* node = value.producer();
    if (!node || (term.opcode && node->opcode != *term.opcode)) return false;
    if (!std::ranges::contains(match_.nodes_, node)) match_.nodes_.push_back(node);
    const bool commutes = term.parts.size() == 2 && is_commutative(*node);
    return fit_operands(term, *node, false) || (commutes && fit_operands(term, *node, true));
  }

  bool fit_operands(const Term& term, const Node& node, bool swapped) {
    const size_t size = waiting_.size();
    for (int i = static_cast<int>(term.parts.size()) - 1; i >= 0; --i)
      waiting_.push_back({&term.parts[i], node.operand(swapped ? 1 - i : i)});
    if (fit_waiting()) return true;
    waiting_.resize(size);
    return false;
  }

  bool fit_waiting() {
    if (waiting_.empty()) return accept_(match_);
    const Goal goal = waiting_.back();
    waiting_.pop_back();
    if (fit(*goal.term, goal.value)) return true;
    waiting_.push_back(goal);
    return false;
  }

  const std::function<bool(const Match&)>& accept_;
  Match match_;
  std::vector<Goal> waiting_;
};

Pattern::Pattern(std::string_view text)
    : top_(in_context([&] { return "the pattern " + quote(text); }, [&] { return Parser(text).whole(); })) {}

bool Pattern::may_end_in(const Term& term, const Opcode& opcode) {
  if (term.kind == Term::Kind::kOperator) return !term.opcode || *term.opcode == opcode;
  return std::ranges::any_of(term.parts, [&](const Term& part) { return may_end_in(part, opcode); });
}

// Looks only at the kinds of operators and tensors. Most operators fail here, before anything is allocated.
bool Pattern::may_fit(const Term& term, const Value* value) {
  if (!value || term.kind == Term::Kind::kTensor) return value != nullptr;
  if (term.kind == Term::Kind::kChoice) return may_fit(term.parts[0], value) || may_fit(term.parts[1], value);
  if (term.kind != Term::Kind::kOperator) return value->is_constant();
  const Node* node = value->producer();
  if (!node || (term.opcode && node->opcode != *term.opcode)) return false;
  int fitting = 0;
  while (fitting < std::ssize(term.parts) && may_fit(term.parts[fitting], node->operand(fitting))) ++fitting;
  return fitting == std::ssize(term.parts) ||
         (term.parts.size() == 2 && is_commutative(*node) && may_fit(term.parts[0], node->operand(1)) &&
          may_fit(term.parts[1], node->operand(0)));
}

bool Pattern::find(const Node& root, const std::function<bool(const Match&)>& accept) const {
  return !root.results().empty() && may_fit(top_, &root.result()) && Search(accept).fit(top_, &root.result());
}

}  // namespace circlet
