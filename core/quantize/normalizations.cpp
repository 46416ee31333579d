#include "quantize/normalizations.h"

#include "quantize/operands.h"
#include "quantize/ranges.h"

namespace circlet {
namespace {

// The least variance must be this many steps of the squares.
constexpr float kLeastSteps = 32;
constexpr size_t kMostOperators = 16;

bool is_one_of(const Node* node, std::initializer_list<Code> codes) {
  return node && std::ranges::contains(codes, node->code());
}

bool is_square(const Node* node) {
  return is_one_of(node, {Code::SQUARE, Code::SQUARED_DIFFERENCE, Code::POW}) ||
         (is_one_of(node, {Code::MUL}) && node->operand(0) == node->operand(1));
}

bool is_link(const Node* node) {
  return is_one_of(node,
                   {Code::ADD, Code::MUL, Code::DIV, Code::MAXIMUM, Code::MEAN, Code::SUM, Code::RESHAPE}) &&
         activation_operands(*node).size() == 1;
}

const Node* only_reader(const Node& node) {
  return has_one_reader(node.result()) ? node.result().uses()[0].node : nullptr;
}

}  // namespace

std::vector<const Node*> fragile_normalization(const CalibratedGraph& subject, const Node& root,
                                               Element element) {
  if (!is_one_of(&root, {Code::SQRT, Code::RSQRT})) return {};
  std::vector<const Node*> nodes{&root};
  const Node* before = root.operand(0)->producer();
  for (; is_link(before) && !is_square(before) && nodes.size() < kMostOperators;
       before = activation_operands(*before)[0]->producer())
    nodes.push_back(before);
  if (!is_square(before)) return {};
  const float step = activation_grid(observed_range(subject.seen(before->result())), element).scale;
  if (observed_range(subject.seen(*root.operand(0))).min >= kLeastSteps * step) return {};

  nodes.push_back(before);
  const Node* centring = before->operand(0)->producer();
  if (!is_one_of(centring, {Code::SUB})) centring = before;
  nodes.push_back(centring);
  if (centring->operand(1) && is_one_of(centring->operand(1)->producer(), {Code::MEAN}))
    nodes.push_back(centring->operand(1)->producer());

  // A residual sum has the same outliers.
  if (is_one_of(centring->operand(0)->producer(), {Code::ADD}))
    nodes.push_back(centring->operand(0)->producer());

  // Up to the operator that applies the root to the input, and then the constant scale and shift.
  bool is_applied = false;
  for (const Node* after = only_reader(root); after && nodes.size() < 2 * kMostOperators;
       after = only_reader(*after)) {
    const bool applies = !is_applied && is_one_of(after, {Code::MUL, Code::DIV}) && !is_link(after);
    if (!applies && !(is_link(after) && !is_one_of(after, {Code::MEAN, Code::SUM}))) break;
    is_applied |= applies;
    nodes.push_back(after);
  }
  return nodes;
}

}  // namespace circlet
