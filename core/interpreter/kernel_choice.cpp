#include "interpreter/kernel_choice.h"

#include <algorithm>
#include <deque>

#include "ir/ggml.h"
#include "ops/codes.h"
#include "ops/microscaling.h"

namespace circlet {
namespace {

// Whether the elements stand for reals without being float32. Runtimes heed the scale of a wide integer
// only on a bias.
bool is_encoded(const Type& type, Operand::Kind kind = Operand::Kind::kData) {
  if (type.is_quantized()) return bits_of(type.element) <= 16 || kind == Operand::Kind::kBias;
  return type.element == Element::FLOAT16 || type.element == Element::BFLOAT16 || is_ggml(type.element);
}

bool is_encoded_operand(const Operator& definition, const Call& call, int position) {
  const Operand& operand = definition.operand_at(position);
  return call.operands[position] && operand.holds_reals() &&
         is_encoded(call.operands[position]->type, operand.kind);
}

bool has_encoded_tensor(const Operator& definition, const Call& call) {
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    if (is_encoded_operand(definition, call, i)) return true;
  }
  return std::ranges::any_of(call.results, [](const Slot* result) { return is_encoded(result->type); });
}

// Whether copying codes from the operands to the results keeps what they stand for.
bool can_move_codes(const Operator& definition, const Call& call) {
  if (definition.quantization != Role::kMovesValues) return false;
  const Type& type = call.result().type;
  if (bits_of(type.element) < 8 || type.quantization.is_per_channel() || type.quantization.blocks)
    return false;
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    const Slot* operand = call.operands[i];
    if (operand && definition.operand_at(i).holds_reals() && !operand->type.same_encoding(type)) return false;
  }
  return std::ranges::all_of(call.results,
                             [&](const Slot* result) { return result->type.same_encoding(type); });
}

// Runs a float kernel on float32 copies of the encoded operands, and encodes its results.
class FloatWrapper {
 public:
  FloatWrapper(const Operator& definition, Call call) {
    for (int i = 0; i < std::ssize(call.operands); ++i) {
      if (!is_encoded_operand(definition, call, i)) continue;
      const Operand& operand = definition.operand_at(i);
      const Pair pair = substitute(call.operands[i]);
      if (pair.stored->is_constant || operand.is_read_to_prepare()) {
        decode(pair);
      } else {
        operands_.push_back(pair);
      }
      if (operand.kind == Operand::Kind::kState) results_.push_back(pair);
    }
    for (Slot*& result : call.results) {
      if (is_encoded(result->type)) results_.push_back(substitute(result));
    }
    run_ = definition.kernel(call);
  }

  void run() {
    for (const Pair& pair : operands_) decode(pair);
    run_();
    for (const auto& [stored, real] : results_) {
      if (stored->shape() != real->shape()) stored->allocate(real->shape());
      write_reals(real->values<float>(), *stored);
    }
  }

 private:
  struct Pair {
    Slot* stored;
    Slot* real;
  };

  Pair substitute(Slot*& slot) {
    Slot& real = reals_.emplace_back();
    real.type.shape = slot->shape();
    real.is_constant = slot->is_constant;
    if (real.shape().is_static()) real.allocate(slot->shape());
    return {std::exchange(slot, &real), &real};
  }

  static void decode(const Pair& pair) {
    read_reals(*pair.stored, pair.real->values<float>());
    pair.real->has_data = true;
  }

  std::deque<Slot> reals_;
  std::vector<Pair> operands_;
  std::vector<Pair> results_;
  Run run_;
};

Run choose_kernel(const Call& call) {
  const Operator& definition = definition_of(*call.node);
  const auto is_empty = [](const Slot* result) {
    return result->count() == 0 && bits_of(result->element()) > 0;
  };
  if (!has_effects(*call.node) && std::ranges::all_of(call.results, is_empty)) return [] {};
  if (!has_encoded_tensor(definition, call)) return definition.kernel(call);
  if (definition.integer_kernel) {
    if (Run run = definition.integer_kernel(call)) return run;
  }
  if (definition.takes_stored_types || definition.reads_only_shapes || can_move_codes(definition, call)) {
    return definition.kernel(call);
  }
  return [wrapper = std::make_shared<FloatWrapper>(definition, call)] { wrapper->run(); };
}

}  // namespace

Run prepare_kernel(const Call& call) { return with_microscaling(call, choose_kernel(call)); }

}  // namespace circlet
