#include "quantize/compare/parts.h"

#include <algorithm>
#include <unordered_set>

#include "interpreter/interpreter.h"
#include "ir/operator.h"

namespace circlet {
namespace {

// More are the steps of a sequence rather than different things.
constexpr size_t kMostParts = 64;

// Whether the node only copies floats, to places that are known beforehand.
bool only_arranges(const Node* node) {
  const Operator* definition = node ? find_definition(node->opcode) : nullptr;
  if (!definition || node->activation() != Activation::NONE) return false;
  if (definition->quantization != Role::kMovesValues && node->code() != Code::CONCATENATION) return false;
  for (int position = 0; const Value* operand : node->operands()) {
    const bool is_data = definition->operand_at(position++).holds_reals();
    if (operand && !operand->is_constant() && !(is_data && operand->type.element == Element::FLOAT32))
      return false;
  }
  return true;
}

std::vector<const Value*> sources_of(const Value& output) {
  std::vector<const Value*> sources, pending{&output};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || value->is_constant() || !seen.insert(value).second) continue;
    if (only_arranges(value->producer())) {
      pending.append_range(value->producer()->operands() | std::views::reverse);
    } else {
      sources.push_back(value);
    }
  }
  return sources;
}

}  // namespace

// Fills each source with a mark, and sees where the marks arrive.
std::vector<Part> parts_of(const Module& module, const Value& output) {
  constexpr float kFirstMark = 0x1p23F;  // Unlike any constant that may be among them.
  const Region region{0, sources_of(output), {&output}};
  if (region.inputs.size() < 2 || region.inputs.size() > kMostParts) return {};
  std::vector<Part> parts;
  std::vector<Tensor> marks;
  for (const Value* source : region.inputs) {
    const Shape shape = source->shape().settled();
    // Only the batch is known to be 1.
    if (!source->shape().is_ranked() ||
        (!shape.empty() && source->shape().count(1, shape.rank()) == kDynamic))
      return {};
    marks.push_back(
        Tensor::of(shape, std::vector<float>(shape.count(), kFirstMark + static_cast<float>(parts.size()))));
    parts.push_back({source});
  }
  const std::vector<float> arrived = Interpreter(module, region).run(marks)[0].reals();
  for (int i = 0; i < std::ssize(arrived); ++i) {
    const float part = arrived[i] - kFirstMark;
    if (part >= 0 && part < static_cast<float>(parts.size()))
      parts[static_cast<size_t>(part)].elements.push_back(i);
  }
  std::erase_if(parts, [](const Part& part) { return part.elements.empty(); });
  return parts.size() < 2 ? std::vector<Part>() : parts;
}

}  // namespace circlet
