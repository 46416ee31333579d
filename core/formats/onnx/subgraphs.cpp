#include "formats/onnx/subgraphs.h"

#include <algorithm>

namespace circlet::onnx {
namespace {

void add_outputs(Emitter& emitter, const Arrays& results) {
  for (const Array result : results) {
    Value* value = result.inside(emitter).plain();
    emitter.graph.add_output(value->producer() && !value->is_output() ? *value : *copy_of(emitter, value));
  }
}

Arrays add_call(Emitter& emitter, Operation operation, const std::vector<Value*>& operands,
                const std::vector<Type>& types) {
  std::vector<Value*> values;
  for (const Type& type : types) values.push_back(&emitter.graph.add_value(emitter.workspace.prefix, type));
  emitter.graph.add_node(std::move(operation), operands, values);
  Arrays results;
  for (Value* value : values) results.emplace_back(emitter, value);
  return results;
}

Type common_type(const Type& a, const Type& b) {
  require(a.element == b.element && a.shape.rank() == b.shape.rank(),
          "its branches give {} and {}, but must agree in type and rank; fix the symbolic dimensions",
          to_string(a), to_string(b));
  Type common = a;
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) common.shape[axis] = kDynamic;
  }
  return common;
}

}  // namespace

Value* copy_of(Emitter& emitter, Value* value) {
  return emitter.builder().add(Code::RESHAPE, {value, emitter.vector_of(Array(emitter, value).sizes())},
                               value->type);
}

Arrays choose(Array condition, const Branch& yes, const Branch& no) {
  Emitter& outer = condition.emitter();
  Emitter first(outer.workspace, &outer), second(outer.workspace, &outer);
  // Both take the same inputs: whatever either of them reads.
  add_outputs(first, yes(first));
  for (Value* value : first.captured()) second.capture(value, outer);
  add_outputs(second, no(second));
  for (Value* value : second.captured()) first.capture(value, outer);

  require(first.graph.outputs().size() == second.graph.outputs().size(),
          "its branches differ in their outputs");
  std::vector<Type> types;
  for (const Value* output : first.graph.outputs())
    types.push_back(common_type(output->type, second.graph.outputs()[types.size()]->type));
  std::vector<Value*> operands{condition.value()};
  operands.append_range(second.captured());
  return add_call(
      outer,
      {Code::IF, {{"then_subgraph_index", first.graph_index}, {"else_subgraph_index", second.graph_index}}},
      operands, types);
}

// The loop carries the step, the count, the state, and then whatever its body reads from outside.
Arrays repeat(const Size& count, const Arrays& state, const LoopBody& body) {
  Emitter& outer = state[0].emitter();
  std::vector<Value*> operands{scalar(outer, 0).value(), scalar(outer, count).value()};
  for (const Array array : state) operands.push_back(array.plain());

  Emitter test(outer.workspace, &outer), inner(outer.workspace, &outer);
  Arrays before;
  for (const Value* operand : operands)
    before.emplace_back(inner, &inner.graph.add_input(operand->name, operand->type));
  Arrays after{before[0] + 1, before[1]};
  after.append_range(body(before[0], {before.begin() + 2, before.end()}));
  for (Value* value : inner.captured()) {
    operands.push_back(value);
    after.emplace_back(inner, inner.capture(value, outer));
  }
  add_outputs(inner, after);

  std::vector<Type> types;
  for (const Value* operand : operands)
    types.push_back(test.graph.add_input(operand->name, operand->type).type);
  add_outputs(test, {Array(test, test.graph.inputs()[0]) < Array(test, test.graph.inputs()[1])});
  const Arrays results = add_call(
      outer,
      {Code::WHILE, {{"cond_subgraph_index", test.graph_index}, {"body_subgraph_index", inner.graph_index}}},
      operands, types);
  return {results.begin() + 2, results.begin() + 2 + std::ssize(state)};
}

}  // namespace circlet::onnx
