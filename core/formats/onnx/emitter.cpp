#include "formats/onnx/emitter.h"

#include <algorithm>

#include "interpreter/folding.h"
#include "ir/operator.h"
#include "support/checked.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

// The most elements of a tensor that counts as a list of sizes.
constexpr int kListLength = 4 * limits::kRank;
// How much larger than its operands a folded constant may be.
constexpr int64_t kGrowthLimit = 256 << 10;

constexpr Code kMovers[]{
    Code::GATHER,    Code::STRIDED_SLICE, Code::CONCATENATION, Code::RESHAPE, Code::TRANSPOSE,
    Code::SELECT_V2, Code::SPLIT_V,       Code::BROADCAST_TO,  Code::TILE,    Code::PAD};

bool is_wide(const Value* value) {
  return value->type.element == Element::INT32 || value->type.element == Element::INT64;
}

bool is_list(const Value* value) {
  return value && !is_float(value->type.element) && value->shape().is_static() &&
         value->shape().count() <= kListLength;
}

std::string key_of(const Operation& operation, const std::vector<Value*>& operands) {
  std::string key = operation.opcode.name();
  for (const Value* operand : operands) key += formatted(" {}", operand ? operand->id() : -1);
  for (size_t i = 0; i < operation.options.values().size(); ++i)
    key += ";" + to_string(operation.options.table().fields[i], operation.options.values()[i]);
  return key;
}

std::vector<Tensor> run_on(const Node& node, const std::vector<Tensor>& operands) {
  std::vector<const Tensor*> pointers;
  for (const Tensor& operand : operands) pointers.push_back(&operand);
  return run_operator(node, pointers);
}

}  // namespace

Size Size::axis_of(Value* tensor, int axis) {
  if (tensor->shape()[axis] != kDynamic) return tensor->shape()[axis];
  Size size = element_of(tensor, axis);
  size.is_axis = true;
  return size;
}

Size Size::element_of(Value* tensor, int index) {
  Size size;
  size.source = tensor;
  size.index = index;
  return size;
}

void Workspace::count_step(int64_t elements) {
  steps += 1 + elements / 256;
  require(steps <= 4 * limits::kOperators, "the model expands past the limit of {} operators",
          limits::kOperators);
}

Emitter::Emitter(Workspace& workspace, Emitter* parent)
    : workspace(workspace),
      graph_index(static_cast<int>(workspace.graphs.size())),
      graph(workspace.graphs.emplace_back()),
      parent_(parent) {}

// Equal lists and numbers are one constant, so that equal operators on them are seen to be equal.
Value* Emitter::constant(Tensor tensor) {
  if (tensor.count() > (is_float(tensor.type.element) ? 1 : kListLength))
    return builder().constant(std::move(tensor));
  std::vector<Value*>& shared = shared_[to_string(tensor.type).append(tensor.data.text())];
  if (shared.empty()) shared = {builder().constant(std::move(tensor))};
  return shared[0];
}

std::vector<Value*> Emitter::add_node(const Operation& operation, const std::vector<Value*>& operands) {
  workspace.count_step(32 * std::ssize(operands));
  const std::string key = key_of(operation, operands);
  if (const auto found = shared_.find(key); found != shared_.end()) return found->second;

  Node& node = builder().add_node(operation, operands);
  std::vector<Value*> results = node.results();
  if (can_fold(node)) {
    std::vector<Tensor> constants;
    for (const Value* operand : operands) constants.push_back(operand->constant());
    const std::vector<Tensor> tensors = run_on(node, constants);
    graph.erase(node);
    for (size_t i = 0; i < results.size(); ++i)
      graph.erase_if_unused(*std::exchange(results[i], constant(tensors[i])));
  } else if (std::ranges::all_of(results, is_list) && std::ranges::all_of(operands, is_list)) {
    if (std::ranges::contains(kMovers, node.code())) {
      follow_moves(node);
    } else if (definition_of(node).is_elementwise) {
      follow_arithmetic(node);
    }
    if (std::ranges::all_of(operands, std::bind_front(&Emitter::is_made_of_sizes, this)))
      made_of_sizes_.insert(results.begin(), results.end());
    for (Value*& result : results) result = simplified(result);
  }
  return shared_[key] = results;
}

bool Emitter::can_fold(const Node& node) {
  const auto is_constant = [](const Value* operand) { return operand && operand->is_constant(); };
  if (!node.opcode.is_circle() || !std::ranges::all_of(node.operands(), is_constant)) return false;
  int64_t read = 0, written = 0;
  for (const Value* operand : node.operands()) read += operand->data->size();
  for (const Value* result : node.results()) {
    if (result->shape().count() > limits::kTensorBytes / 8) return false;
    written += result->shape().is_static() ? result->type.byte_size() : read * limits::kRank;
  }
  if (read + written <= 16 * kListLength) return true;
  // A cast may widen every element.
  const int growth = node.code() == Code::CAST ? 8 : 1;
  const bool is_slow = definition_of(node).multiply_adds && read > 4 * kGrowthLimit;
  const int64_t cost = written + (definition_of(node).quantization == Role::kMovesValues ? 0 : read);
  if (is_slow || written > growth * read + kGrowthLimit || cost > workspace.foldable_bytes) return false;
  workspace.foldable_bytes -= cost;
  return true;
}

// Runs the operator on the positions of the elements in a table, to see where each of them goes.
void Emitter::follow_moves(const Node& node) {
  if (!is_wide(&node.result())) return;
  Sizes table{0};  // What Pad adds.
  std::vector<Tensor> operands;
  for (Value* operand : node.operands()) {
    if (definition_of(node).operand_at(operands.size()).kind != Operand::Kind::kData) {
      if (!operand->is_constant()) return;
      operands.push_back(operand->constant());
      continue;
    }
    std::vector<int64_t> positions;
    for (const Size& element : elements_of(operand)) {
      positions.push_back(std::ssize(table));
      table.push_back(element);
    }
    operands.push_back(Tensor::from_integers(operand->type, positions));
  }
  int result = 0;
  for (const Tensor& moved : run_on(node, operands)) {
    Sizes& elements = elements_[&node.result(result++)];
    for (const int64_t position : moved.integers()) elements.push_back(table[position]);
  }
}

// Runs the operator with 1 for what is unknown, and keeps the results that do not depend on that.
void Emitter::follow_arithmetic(const Node& node) {
  Value* result = &node.result();
  std::vector<Sizes> lists;
  std::vector<Tensor> operands;
  for (Value* operand : node.operands()) {
    if (operand->shape().count() != 1 && operand->shape().count() != result->shape().count()) return;
    std::vector<int64_t> numbers;
    for (const Size& size : lists.emplace_back(elements_of(operand)))
      numbers.push_back(size.is_known() ? size.number : 1);
    operands.push_back(Tensor::from_integers(operand->type, numbers));
  }
  const bool only_widens = node.code() == Code::CAST && is_wide(result) && is_wide(node.operand(0));
  Sizes& elements = elements_[result];
  for (const int64_t number : run_on(node, operands)[0].integers()) {
    const int i = static_cast<int>(elements.size());
    const Size x = lists.front()[i % lists.front().size()], y = lists.back()[i % lists.back().size()];
    // Exporters test sizes for −1, which no axis has.
    const bool differ =
        node.code() == Code::EQUAL && ((x.is_axis && y.number < 0) || (y.is_axis && x.number < 0));
    elements.push_back((x.is_known() && y.is_known()) || differ ? number
                       : only_widens                            ? x
                                                                : Size::element_of(result, i));
  }
}

Value* Emitter::simplified(Value* result) {
  std::vector<int64_t> numbers;
  for (const Size& element : elements_of(result)) {
    if (!element.is_known()) return result;
    numbers.push_back(element.number);
  }
  return constant(Tensor::from_integers(result->type, numbers));
}

Value* Emitter::cast(Value* input, Element element) {
  if (input->type.element == element) return input;
  return add({Code::CAST, {{"in_data_type", input->type.element}, {"out_data_type", element}}}, {input});
}

Value* Emitter::reshape(Value* input, const Sizes& sizes) {
  Shape shape;
  for (const Size& size : sizes) shape.push_back(size.is_known() ? checked_int(size.number) : kDynamic);
  if (input->is_constant() && shape.is_static())
    return shape == input->shape() ? input : constant(input->constant().reshaped(shape));
  if (input->producer() && input->producer()->code() == Code::RESHAPE) input = input->producer()->operand(0);
  // −1 can stand for one size, unless another is 0.
  if (std::ranges::count(shape, kDynamic) > (std::ranges::contains(shape, 0) ? 0 : 1))
    return add(Code::RESHAPE, {input, vector_of(sizes)});
  return shape == input->shape() ? input
                                 : add({Code::RESHAPE, {{"new_shape", shape}}}, {input, integers(shape)});
}

Sizes Emitter::elements_of(Value* integers) const {
  require(is_list(integers), "{} is not a short list of integers with a fixed length",
          to_string(integers->type));
  if (integers->is_constant()) {
    const std::vector<int64_t> numbers = integers->constant().integers();
    return {numbers.begin(), numbers.end()};
  }
  if (const auto found = elements_.find(integers); found != elements_.end()) return found->second;
  Sizes elements;
  for (int i = 0; i < integers->shape().count(); ++i) elements.push_back(Size::element_of(integers, i));
  return elements;
}

bool Emitter::is_made_of_sizes(const Value* integers) const {
  if (!integers->is_constant()) return made_of_sizes_.contains(integers);
  return is_list(integers) &&
         std::ranges::all_of(integers->constant().integers(), std::in_range<int, int64_t>);
}

// An int32 vector whose element `size.index` is the size.
Value* Emitter::vector_holding(const Size& size) {
  if (size.is_axis) {
    Value* shape = add(Code::SHAPE, {size.source});
    Sizes& axes = elements_[shape] = {};
    for (int axis = 0; axis < size.source->shape().rank(); ++axis)
      axes.push_back(Size::axis_of(size.source, axis));
    made_of_sizes_.insert(shape);
    return shape;
  }
  Value* list = size.source;
  if (list->type.element == Element::INT64 && !is_made_of_sizes(list)) {
    list = add(Code::MINIMUM, {list, constant(Tensor::scalar<int64_t>(INT32_MAX))});
    list = add(Code::MAXIMUM, {list, constant(Tensor::scalar<int64_t>(-INT32_MAX))});
  }
  return reshape(cast(list, Element::INT32), {list->shape().count()});
}

Value* Emitter::vector_of(const Sizes& sizes) {
  std::vector<Value*> pieces;
  for (size_t first = 0, end = 0; first < sizes.size(); first = end) {
    const Size& head = sizes[first];
    std::vector<int> run;
    for (; end < sizes.size() && sizes[end].source == head.source && sizes[end].is_axis == head.is_axis;
         ++end) {
      if (!head.is_known() && sizes[end].index != head.index + std::ssize(run)) break;
      run.push_back(static_cast<int>(std::clamp<int64_t>(sizes[end].number, -INT32_MAX, INT32_MAX)));
    }
    Value* piece = head.is_known() ? integers(run) : vector_holding(head);
    if (const int length = static_cast<int>(run.size()); length < piece->shape()[0])
      piece = add(Code::STRIDED_SLICE,
                  {piece, integers({head.index}), integers({head.index + length}), integers({1})});
    pieces.push_back(piece);
  }
  return pieces.empty() ? integers({}) : pieces.size() == 1 ? pieces[0] : add(Code::CONCATENATION, pieces);
}

Value* Emitter::capture(Value* value, const Emitter& owner) {
  if (&owner == this) return value;
  Value*& stand_in = stand_ins_[value];
  if (stand_in) return stand_in;
  if (value->is_constant()) return stand_in = &graph.add_constant(value->name, value->constant());
  captured_.push_back(parent_->capture(value, owner));
  return stand_in = &graph.add_input(value->name, value->type);
}

}  // namespace circlet::onnx
