#include "ir/builder.h"

#include "ir/inference.h"
#include "support/text.h"

namespace circlet {

std::string Builder::name_for(std::string_view what) const {
  return prefix_.empty() ? lower_case(what) : prefix_ + "/" + lower_case(what);
}

Value* Builder::constant(Tensor tensor, std::string_view name) {
  return &graph_.add_constant(name_for(name), std::move(tensor));
}

Node& Builder::add_node(Operation operation, const std::vector<Value*>& operands) {
  const std::vector<Type> types =
      in_context([&] { return operation.opcode.name(); },
                 [&] {
                   std::optional<std::vector<Type>> inferred = infer_types(operation, operands);
                   require(inferred.has_value(), "the types of its results cannot be inferred");
                   return *std::move(inferred);
                 });
  std::vector<Value*> results;
  for (const Type& type : types)
    results.push_back(&graph_.add_value(name_for(operation.opcode.name()), type));
  return graph_.add_node(std::move(operation), operands, std::move(results), next_);
}

Value* Builder::add(Operation operation, const std::vector<Value*>& operands) {
  return &add_node(std::move(operation), operands).result();
}

Value* Builder::add(Operation operation, const std::vector<Value*>& operands, Type type) {
  Value* result = &graph_.add_value(name_for(operation.opcode.name()), std::move(type));
  graph_.add_node(std::move(operation), operands, {result}, next_);
  return result;
}

Value* Builder::reshape(Value* input, const Shape& shape) {
  return add({Code::RESHAPE, {{"new_shape", shape}}}, {input, integers(shape)});
}

Value* Builder::transpose(Value* input, const std::vector<int>& permutation) {
  return add(Code::TRANSPOSE, {input, integers(permutation)});
}

Value* Builder::cast(Value* input, Element element) {
  return add({Code::CAST, {{"in_data_type", input->type.element}, {"out_data_type", element}}}, {input},
             {element, input->shape()});
}

}  // namespace circlet
