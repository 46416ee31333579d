#include "interpreter/step.h"

#include <algorithm>

#include "interpreter/kernel_choice.h"
#include "ir/inference.h"

namespace circlet {
namespace {

bool has_static_shape(const Slot* slot) { return !slot || slot->shape().is_static(); }

// Strings and handles have a size that their shape does not tell.
bool has_known_size(const Slot* slot) { return slot->shape().is_static() && bits_of(slot->element()) > 0; }

}  // namespace

void Step::infer() {
  const std::optional<std::vector<Shape>> shapes = infer_shapes(call);
  if (shapes && shapes->size() != call.results.size()) {
    fail("it has {} results, but the model lists {}", shapes->size(), call.results.size());
  }
  for (size_t i = 0; i < call.results.size(); ++i) {
    call.results[i]->type.shape = shapes ? (*shapes)[i] : Shape::unranked();
  }
}

bool Step::is_constant() const {
  if (has_effects(*call.node)) return false;
  if (definition_->reads_only_shapes) return std::ranges::all_of(call.operands, has_static_shape);
  return std::ranges::all_of(call.operands, [](const Slot* slot) { return !slot || slot->is_constant; });
}

bool Step::is_static() const {
  return std::ranges::all_of(call.operands, has_static_shape) &&
         std::ranges::all_of(call.results, has_known_size) && !reads_computed_parameter();
}

bool Step::reads_computed_parameter() const {
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    const Slot* slot = call.operands[i];
    if (slot && !slot->is_constant && definition_->operand_at(i).is_read_to_prepare()) return true;
  }
  return false;
}

std::vector<const Slot*> Step::sources() const {
  std::vector<const Slot*> slots(call.operands.begin(), call.operands.end());
  if (fusion) slots.push_back(fusion->addend);
  return slots;
}

void Step::prepare() {
  run_ = fusion ? prepare_layer(call, *fusion) : prepare_kernel(call);
  prepared_for_good_ = true;
}

void Step::run() {
  if (!prepared_for_good_) adapt_to_operands();
  run_();
  for (Slot* result : call.results) result->has_data = true;
}

void Step::adapt_to_operands() {
  infer();
  std::vector<Shape> shapes;
  for (Slot* result : call.results) {
    if (result->shape().is_static()) result->allocate(result->shape());
    shapes.push_back(result->shape());
  }
  for (const Slot* operand : call.operands) {
    if (operand) shapes.push_back(operand->shape());
  }
  if (run_ && shapes == prepared_shapes_ && !reads_computed_parameter()) return;
  run_ = nullptr;  // Stays so if preparing fails.
  run_ = prepare_kernel(call);
  prepared_shapes_ = std::move(shapes);
}

}  // namespace circlet
