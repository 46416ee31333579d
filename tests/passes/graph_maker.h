#pragma once

#include "ir/builder.h"
#include "ir/module.h"
#include "support/random.h"

namespace circlet {

// The parts that random graphs are made of. Most come out, now and then, in a way that fools pattern
// matchers: with a fused activation, a second reader, a negative axis, a computed or shared operand.
class GraphMaker {
 public:
  explicit GraphMaker(uint64_t seed);

  Random random;
  const bool is_quantized;

  bool is_odd() { return random.chance(oddness_); }
  int size() { return random.pick(std::array{1, 2, 2, 3, 3, 4}); }
  std::vector<int> permutation(int rank);
  // Written in the negative form, at times.
  int axis(int index, int rank) { return random.chance(0.3F) ? index - rank : index; }

  Value* input(const Shape& shape, Element element = Element::FLOAT32);
  Value* weights(const Shape& shape, float low = -1, float high = 1);
  Value* bias(int channels);
  Value* number(float value);
  // To be broadcast against `x`: meant for one axis, but often not.
  Value* channel_values(const Value* x, float low = -2, float high = 2, int axis = -1);
  Value* integers(const std::vector<int>& values) { return build_.integers(values); }
  Value* integer(int value) { return build_.integer(value); }
  Value* table(const Shape& shape, const std::vector<int>& values) {
    return build_.constant(Tensor::of(shape, values));
  }
  Value* parameter(Code code, const std::vector<Value*>& operands) { return build_.add(code, operands); }
  // Mostly the latest tensor.
  Value* earlier();
  // Another tensor of the same shape.
  Value* like(const Value* x);
  // Mostly `x` itself.
  Value* again(Value* x) { return is_odd() ? like(x) : x; }

  // These fail if the operands do not fit.
  const Node& add_node(Operation operation, const std::vector<Value*>& operands);
  Value* add(Operation operation, const std::vector<Value*>& operands) {
    return &add_node(std::move(operation), operands).result();
  }
  // Mostly in this order, unless the operator commutes.
  Value* binary(Code code, Value* a, Value* b);
  Value* mean(Value* x, std::vector<int> axes, bool keeps_axes = true, Code code = Code::MEAN);
  Value* reshape(Value* x, Shape shape);
  Value* transpose(Value* x, const std::vector<int>& order) {
    return add(Code::TRANSPOSE, {x, integers(order)});
  }

  Module finish();

 private:
  Type data_type(const Shape& shape);
  Value* constant(const Shape& shape, float low, float high);

  Graph graph_;
  Builder build_{graph_};
  float oddness_;
  std::vector<Value*> tensors_;
  std::vector<Value*> constants_;
};

// A small graph of patterns that the rules look for, and of near misses.
Module random_graph(uint64_t seed);

}  // namespace circlet
