#include "ops/widening.h"

#include <deque>
#include <unordered_map>

#include "ir/encoding.h"

namespace circlet {
namespace {

// Each takes in those before it. Strings and indices are always widened.
enum class Reach : uint8_t { kIndices, kIntegers, kBools };

class Widened {
 public:
  Widened(Call call, const Operator::Kernel& kernel, Reach reach) {
    const auto is_narrow = [reach](const Slot& slot, bool is_index) {
      const Element element = slot.element();
      if (element == Element::BOOL) return reach == Reach::kBools;
      return element == Element::STRING ||
             ((is_index || reach != Reach::kIndices) && is_integer(element) && element != Element::INT64);
    };
    for (int i = 0; i < std::ssize(call.operands); ++i) {
      const Operand& operand = definition_of(*call.node).operand_at(i);
      if (call.operands[i] && !operand.is_read_to_prepare() &&
          is_narrow(*call.operands[i], operand.kind == Operand::Kind::kIndices)) {
        operands_.push_back(substitute(call.operands[i]));
      }
    }
    for (Slot*& result : call.results) {
      if (is_narrow(*result, false)) results_.push_back(substitute(result));
    }
    // Otherwise numbers could pass for strings.
    require(std::ranges::none_of(results_, &Pair::is_text) || std::ranges::any_of(operands_, &Pair::is_text),
            "it cannot make strings of numbers");
    inner = kernel(call);
  }

  Run inner;

  bool is_needed() const { return !slots_.empty(); }

  void run() {
    strings_.clear();
    numbers_.clear();
    for (const Pair& pair : operands_) widen(pair);
    inner();
    for (const Pair& pair : results_) narrow(pair);
  }

 private:
  struct Pair {
    Slot* stored;
    Slot* wide;
    bool is_text() const { return stored->element() == Element::STRING; }
  };

  Pair substitute(Slot*& slot) {
    Slot& wide = slots_.emplace_back();
    wide.type = {Element::INT64, slot->shape()};
    if (slot->shape().is_static()) wide.allocate(slot->shape());
    return {std::exchange(slot, &wide), &wide};
  }

  void widen(const Pair& pair) {
    const std::span<int64_t> numbers = pair.wide->values<int64_t>();
    if (!pair.is_text()) return decode_integers(pair.stored->element(), pair.stored->data, numbers);
    number_of("");
    std::ranges::transform(pair.stored->view().checked().strings(), numbers.begin(),
                           [&](const std::string& string) { return number_of(string); });
  }

  int64_t number_of(const std::string& string) {
    const auto [entry, is_new] = numbers_.try_emplace(string, strings_.size());
    if (is_new) strings_.push_back(string);
    return entry->second;
  }

  void narrow(const Pair& pair) const {
    const auto [stored, wide] = pair;
    if (pair.is_text()) {
      std::vector<std::string> strings;
      for (const int64_t number : wide->values<int64_t>()) {
        require(number >= 0 && number < std::ssize(strings_), "it cannot compute with strings");
        strings.push_back(strings_[number]);
      }
      return stored->assign(Tensor::from_strings(wide->shape(), strings));
    }
    if (stored->shape() != wide->shape()) stored->allocate(wide->shape());
    if (stored->element() == Element::BOOL) {
      for (int64_t& number : wide->values<int64_t>()) number = number != 0;
    }
    encode_integers(stored->element(), wide->values<int64_t>(), stored->data);
  }

  std::deque<Slot> slots_;
  std::vector<Pair> operands_;
  std::vector<Pair> results_;
  std::vector<std::string> strings_;
  std::unordered_map<std::string, int64_t> numbers_;
};

Operator::Kernel widened(Operator::Kernel kernel, Reach reach) {
  return [kernel = std::move(kernel), reach](const Call& call) -> Run {
    const auto wrapper = std::make_shared<Widened>(call, kernel, reach);
    if (!wrapper->is_needed()) return std::move(wrapper->inner);
    return [wrapper] { wrapper->run(); };
  };
}

}  // namespace

Operator::Kernel widening(Operator::Kernel kernel) { return widened(std::move(kernel), Reach::kIntegers); }

Operator::Kernel moving(Operator::Kernel kernel) { return widened(std::move(kernel), Reach::kIndices); }

Operator::Kernel numeric(Operator::Kernel for_floats, Operator::Kernel for_integers) {
  return [for_floats = widening(std::move(for_floats)),
          for_integers = widened(std::move(for_integers), Reach::kBools)](const Call& call) {
    const std::vector<Operand>& operands = definition_of(*call.node).operands;
    const auto data = std::ranges::find(operands, Operand::Kind::kData, &Operand::kind);
    const Element element = call.operand(data == operands.end() ? 0 : data - operands.begin()).element();
    if (element == Element::FLOAT32) return for_floats(call);
    if (!is_integer(element) && element != Element::BOOL) fail("{} is not supported here", name_of(element));
    return for_integers(call);
  };
}

}  // namespace circlet
