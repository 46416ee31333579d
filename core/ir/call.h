#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace circlet {

// Where an operand or result lives while a model is inferred, planned or run. Always dense.
// A slot stays in place, but `data` may change between runs: a kernel keeps the slot, not the pointer.
struct Slot {
  Type type;
  uint8_t* data = nullptr;
  size_t byte_size = 0;
  bool has_data = false;     // Shape rules and preparing kernels may read the data only if this is set.
  bool is_constant = false;  // The data will be the same in every run.

  // Kernels may read this far past the end of any slot that is not a constant.
  static constexpr size_t kSlack = 64;

  // A constant slot that shares the tensor's data.
  static Slot of(const Tensor& tensor);

  const Shape& shape() const { return type.shape; }
  Element element() const { return type.element; }
  int64_t count() const { return type.shape.count(); }

  // Fails unless the slot holds T.
  template <class T>
  std::span<T> values() const {
    if (type.element != element_of<std::remove_const_t<T>>())
      fail_element(element_of<std::remove_const_t<T>>());
    return {reinterpret_cast<T*>(data), byte_size / sizeof(T)};
  }
  std::vector<int64_t> integers() const { return view().integers(); }
  // The only element of an integer slot.
  int64_t integer() const;
  std::vector<float> reals() const { return view().reals(); }

  // Valid only until the slot is next written.
  Tensor view() const { return {type, Bytes(nullptr, {data, byte_size})}; }
  Tensor copy() const;

  // For results whose size only the kernel finds out: gives the slot storage of its own.
  void allocate(Shape shape);
  // The same, filled with a tensor of the slot's element type.
  void assign(const Tensor& tensor);

 private:
  [[noreturn]] void fail_element(Element wanted) const;

  Bytes shared_;
  std::vector<uint8_t> owned_;
};

// What a kernel may ask of the interpreter.
class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual std::vector<Tensor> run_subgraph(int index, std::span<const Tensor> inputs) = 0;

  // Resource variables and other named state, shared by all subgraphs until the state is reset.
  std::map<std::string, Tensor> resources;
};

// One node with a slot for each operand and result: what shape rules and kernels see.
// The number of operands has been checked against the operator's definition. While a node is being
// built it has options but no edges, so a shape rule must not count on `node->results()`.
struct Call {
  const Node* node;
  std::vector<Slot*> operands;  // Null where omitted.
  std::vector<Slot*> results;   // Empty in a shape rule.
  Runtime* runtime = nullptr;   // Null outside the interpreter.

  const Options& options() const { return node->options; }
  Slot& operand(int position) const;
  Slot& operand(std::string_view name) const;
  // Null if omitted.
  Slot* optional(int position) const {
    return position < std::ssize(operands) ? operands[position] : nullptr;
  }
  Slot* optional(std::string_view name) const;
  Slot& result(int position = 0) const;
};

// A prepared kernel. It may keep slots and the node by reference, but not the Call.
using Run = std::function<void()>;

}  // namespace circlet
