#include "interpreter/kernel_choice.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "ir/ggml.h"
#include "kernels/buffer.h"
#include "ops/codes.h"
#include "ops/microscaling.h"
#include "support/checked.h"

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
      const bool is_read_now = call.operands[i]->is_constant || operand.is_read_to_prepare();
      const Pair pair = substitute(call.operands[i], !is_read_now);
      is_read_now ? decode(pair) : operands_.push_back(pair);
      if (operand.kind == Operand::Kind::kState) results_.push_back(pair);
    }
    for (Slot*& result : call.results) {
      if (is_encoded(result->type)) results_.push_back(substitute(result, result->shape().is_static()));
    }
    run_ = definition.kernel(call);
  }

  void run() {
    // All wrappers share this memory, so it is small and in cache. No wrapped operator runs another.
    thread_local kernels::Buffer shared;
    auto* next = shared.reserve<uint8_t>(checked_int(shared_bytes_));
    for (Slot* real : sharing_) real->data = std::exchange(next, next + room_for(*real));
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

  static int64_t room_for(const Slot& slot) { return round_up<int64_t>(slot.byte_size, 64) + Slot::kSlack; }

  Pair substitute(Slot*& slot, bool lasts_one_run) {
    Slot& real = reals_.emplace_back();
    real.type.shape = slot->shape();
    real.is_constant = slot->is_constant;
    if (lasts_one_run) {
      real.byte_size = real.type.byte_size();
      shared_bytes_ += room_for(real);
      sharing_.push_back(&real);
    } else if (real.shape().is_static()) {
      real.allocate(slot->shape());
    }
    return {std::exchange(slot, &real), &real};
  }

  static void decode(const Pair& pair) {
    read_reals(*pair.stored, pair.real->values<float>());
    pair.real->has_data = true;
  }

  std::deque<Slot> reals_;
  std::vector<Pair> operands_;
  std::vector<Pair> results_;
  std::vector<Slot*> sharing_;
  int64_t shared_bytes_ = 0;
  Run run_;
};

// An elementwise function of one 8-bit tensor, and perhaps of scalars, is a table of its 256 results.
Run tabulated(const Operator& definition, Call call) {
  const auto is_bytes = [](const Slot& slot) {
    return encoding_of(slot.type) && bits_of(slot.element()) == 8;
  };
  const auto is_scalar = [](const Slot* slot) { return slot && slot->is_constant && slot->count() == 1; };
  if (!definition.is_elementwise ||
      std::ranges::count_if(call.operands, is_scalar) + 1 != call.operands.size())
    return {};
  Slot*& operand = *std::ranges::find_if_not(call.operands, is_scalar);
  const Slot *input = operand, &output = call.result();
  if (!input || !is_bytes(*input) || !is_bytes(output) || output.count() <= 256) return {};

  std::array<uint8_t, 256 + Slot::kSlack> codes{};
  std::array<uint8_t, 256> table{};
  std::iota(codes.begin(), codes.end(), 0);
  const auto slot_over = [](const Slot& like, uint8_t* data) {
    Slot slot;
    slot.type = like.type.with_shape({256});
    slot.data = data;
    slot.byte_size = 256;
    return slot;
  };
  Slot all_codes = slot_over(*input, codes.data()), all_results = slot_over(output, table.data());
  operand = &all_codes;
  call.results = {&all_results};
  FloatWrapper(definition, call).run();
  return [input, &output, table] { kernels::look_up(input->data, output.byte_size, table, output.data); };
}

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
  if (Run run = tabulated(definition, call)) return run;
  return [wrapper = std::make_shared<FloatWrapper>(definition, call)] { wrapper->run(); };
}

}  // namespace

Run prepare_kernel(const Call& call) { return with_microscaling(call, choose_kernel(call)); }

}  // namespace circlet
