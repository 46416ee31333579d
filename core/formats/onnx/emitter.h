#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "ir/builder.h"
#include "passes/operands.h"

namespace circlet::onnx {

// An integer of a shape: a number, or where to find it at run time. Equal sizes have equal values.
struct Size {
  Size(int64_t number = 0) : number(number) {}
  static Size axis_of(Value* tensor, int axis);
  static Size element_of(Value* tensor, int index);

  int64_t number;
  Value* source = nullptr;
  int index = 0;
  bool is_axis = false;  // It is the size of axis `index` of the source, and not its element `index`.

  bool is_known() const { return source == nullptr; }
  bool operator==(const Size&) const = default;
};

using Sizes = std::vector<Size>;

class Emitter;

// What an Array refers to.
struct ArrayRecord {
  Emitter* emitter;
  Value* value;
  Axes order;
  Sizes sizes;
  const ArrayRecord* unreshaped = nullptr;
};

// What the graphs of one import share.
struct Workspace {
  // What a QuantizeLinear was given, and the Quantize and Dequantize that stand for it and its partner.
  struct Rounding {
    Value* reals;
    Quantization grid;
    Value* restored = nullptr;
  };

  std::deque<Graph> graphs;
  std::deque<ArrayRecord> arrays;
  std::unordered_map<const Value*, Rounding> quantized;  // By the codes.
  std::vector<std::string> warnings;
  std::string prefix;  // Of the names of new values.
  int64_t steps = 0;
  int64_t foldable_bytes = 64 << 20;

  // Fails once the import has done more than any real model needs. A step on a long list counts for more.
  void count_step(int64_t elements = 0);
};

// Adds operators to a graph. It computes those whose operands are constants, shares those that repeat, and
// follows each element of small integer tensors, so that what is static about a shape stays known.
class Emitter {
 public:
  // Starts the workspace's next graph. That of a branch or a loop has a parent.
  explicit Emitter(Workspace& workspace, Emitter* parent = nullptr);
  Emitter(const Emitter&) = delete;

  Workspace& workspace;
  const int graph_index;
  Graph& graph;

  // Adds exactly what it is told.
  Builder builder() { return Builder(graph, workspace.prefix); }

  Value* constant(Tensor tensor);
  Value* integers(const std::vector<int>& values) { return constant(Tensor::list(values)); }
  std::vector<Value*> add_node(const Operation& operation, const std::vector<Value*>& operands);
  Value* add(const Operation& operation, const std::vector<Value*>& operands) {
    return add_node(operation, operands)[0];
  }
  Value* cast(Value* input, Element element);
  // One size may be −1.
  Value* reshape(Value* input, const Sizes& sizes);

  // Fails unless the tensor is a short list of integers, of a fixed length.
  Sizes elements_of(Value* integers) const;
  // An int32 vector. Numbers beyond int32 are clamped.
  Value* vector_of(const Sizes& sizes);
  // Whether the integers are made of sizes and small constants alone, and so fit in 32 bits.
  bool is_made_of_sizes(const Value* integers) const;

  // A value of this graph that stands for one of an enclosing graph, whose emitter is `owner`.
  Value* capture(Value* value, const Emitter& owner);
  // The parent's values that are this graph's last inputs, in their order.
  const std::vector<Value*>& captured() const { return captured_; }

 private:
  bool can_fold(const Node& node);
  void follow_moves(const Node& node);
  void follow_arithmetic(const Node& node);
  Value* simplified(Value* result);
  Value* vector_holding(const Size& size);

  Emitter* parent_;
  std::unordered_map<std::string, std::vector<Value*>> shared_;
  std::unordered_map<const Value*, Sizes> elements_;
  std::unordered_set<const Value*> made_of_sizes_;
  std::unordered_map<const Value*, Value*> stand_ins_;
  std::vector<Value*> captured_;
};

}  // namespace circlet::onnx
