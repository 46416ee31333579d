#include "quantize/tables.h"

#include "quantize/grid.h"
#include "quantize/operands.h"

namespace circlet {
namespace {

struct Table {
  Value* codes;
  Value* scales;
};

Table quantized_table(Graph& graph, const Value& table) {
  const Tensor reals = as_floats(table.constant());
  const size_t width = table.shape()[1];
  std::vector<Grid> grids;
  std::vector<float> scales;
  for (std::span rest = reals.values<float>(); !rest.empty(); rest = rest.subspan(width))
    scales.push_back(grids.emplace_back(symmetric_grid(Range::of(rest.first(width)), Element::INT8)).scale);
  Tensor codes = round_to(quantized_type(table.shape(), Element::INT8, grids), reals.values<float>());
  codes.type = quantized_type(table.shape(), Element::INT8, Grid{});
  return {&graph.add_constant(table.name, std::move(codes)),
          &graph.add_constant(table.name + "/scales", Tensor::of({table.shape()[0], 1}, std::move(scales)))};
}

}  // namespace

bool is_table_lookup(const Node& node) {
  return node.code() == Code::GATHER && holds_weights(node) && node.operand(0)->shape().rank() == 2 &&
         node.operand(0)->shape()[1] >= 16 && node.result().shape().is_ranked() &&
         node.options.integer("axis") == 0 && node.options.integer("batch_dims") == 0;
}

void quantize_tables(Graph& graph, const std::vector<Node*>& lookups) {
  std::map<int, Table> tables;
  for (Node* lookup : lookups) {
    Value &table = *lookup->operand(0), &indices = *lookup->operand(1), &rows = lookup->result();
    if (!tables.contains(table.id())) tables[table.id()] = quantized_table(graph, table);
    const auto [codes, scales] = tables[table.id()];
    const Operation gather = *lookup;
    Node* const next = graph.node_after(*lookup);
    graph.erase(*lookup);
    graph.erase_if_unused(table);
    const auto add = [&](Operation operation, const std::vector<Value*>& operands, Value& result) {
      operation.origins = gather.origins;
      return &graph.add_node(std::move(operation), operands, {&result}, next).result();
    };
    Type column = rows.type;
    column.shape[-1] = 1;
    Value* picked = add(gather, {codes, &indices},
                        graph.add_value(rows.name + "/codes", codes->type.with_shape(rows.shape())));
    Value* steps = add(Code::DEQUANTIZE, {picked}, graph.add_value(rows.name + "/steps", rows.type));
    add(Code::MUL, {steps, add(gather, {scales, &indices}, graph.add_value(rows.name + "/scales", column))},
        rows);
  }
}

}  // namespace circlet
