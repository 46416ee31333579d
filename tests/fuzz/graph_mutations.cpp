#include <cmath>

#include "fuzz/mutations.h"
#include "ir/operator.h"

namespace circlet {
namespace {

using enum Element;

float troublesome_real(Random& random) {
  return random.pick(
      std::array{0.F, -1.F, 0.5F, 3.F, 1e-42F, 1e-20F, 1e20F, 3e38F, INFINITY, -INFINITY, NAN});
}

auto& any_of(auto&& items, Random& random) {
  require(!items.empty(), "nothing to change");
  return *std::next(items.begin(), random.integer(0, items.size() - 1));
}

void mutate_option(Node& node, Random& random) {
  const OptionField& field = any_of(node.options.table().fields, random);
  std::vector<int64_t> list(random.integer(0, 4));
  for (int64_t& item : list) item = troublesome_integer(1, random);
  using enum OptionField::Kind;
  if (field.kind == kReal) node.options.set(field.name, troublesome_real(random));
  if (field.kind == kIntegers) node.options.set(field.name, list);
  if (field.kind == kBool) node.options.set(field.name, !node.options.flag(field.name));
  if (field.kind == kInteger) node.options.set(field.name, troublesome_integer(1, random));
}

void mutate_shape(Shape& shape, Random& random) {
  if (random.chance(0.15)) {
    shape.insert(shape.begin() + random.integer(0, shape.rank()), random.integer(1, 3));
  } else if (random.chance(0.15) && !shape.empty()) {
    shape.erase(shape.begin() + random.integer(0, shape.rank() - 1));
  } else {
    int& size = any_of(shape, random);
    size = std::clamp<int64_t>(troublesome_integer(size, random), kDynamic, INT32_MAX);
  }
}

void mutate_grid(Type& type, Random& random) {
  const int axis = random.integer(-1, type.shape.rank());
  const int channels = random.chance(0.5) ? 1 : std::clamp(type.shape[axis], 1, 64);
  type.quantization = {std::vector(channels, random.chance(0.7) ? 0.05F : troublesome_real(random)),
                       std::vector(channels, troublesome_integer(0, random)), axis};
}

void fill(Value& value, Random& random) {
  std::vector<int64_t> integers(value.type.checked_count());
  for (int64_t& integer : integers) integer = random.integer(0, 3);
  if (!integers.empty()) any_of(integers, random) = troublesome_integer(1, random);
  std::vector<float> reals(integers.begin(), integers.end());
  if (!reals.empty() && random.chance(0.3)) any_of(reals, random) = troublesome_real(random);
  value.type.sparsity = nullptr;
  const bool is_real = value.type.element == FLOAT32 || value.type.element == FLOAT16;
  value.data =
      (is_real ? Tensor::from_reals(value.type, reals) : Tensor::from_integers(value.type, integers)).data;
}

void mutate_value(Graph& graph, Random& random) {
  Value& value = any_of(graph.values(), random);
  switch (random.integer(0, 5)) {
    case 0:
      return graph.add_output(value);
    case 1:
      if (!value.data) return;
      value.data.reset();
      return graph.add_input(value);
    case 2:
      mutate_grid(value.type, random);
      return;
    case 3:
      mutate_shape(value.type.shape, random);
      break;
    default:
      break;
  }
  if (value.data) fill(value, random);
}

// All tensors of one type at once, or one tensor, so that operators often still accept their operands.
void mutate_elements(Graph& graph, Random& random) {
  const Value& chosen = any_of(graph.values(), random);
  const Element old = chosen.type.element;
  const Element element = random.pick(
      std::array{FLOAT32, FLOAT16, FLOAT64, INT4, INT8, UINT8, INT16, INT32, UINT32, INT64, BOOL, STRING});
  const bool changes_all = random.chance(0.6);
  const bool is_quantized = random.chance(0.6);
  for (Value& value : graph.values()) {
    if (changes_all ? value.type.element != old : &value != &chosen) continue;
    value.type.element = element;
    if (is_quantized) value.type.quantization = {{0.05F}, {0}};
    if (value.data) fill(value, random);
  }
}

void replace_operator(Graph& graph, Random& random) {
  Node& node = any_of(graph.nodes(), random);
  static_cast<Operation&>(node) = Operation(random.pick(all_definitions())->code);
}

}  // namespace

void mutate_graph(Module& module, Random& random) {
  Graph& graph = any_of(module.graphs, random);
  switch (random.integer(0, 9)) {
    case 0:
      replace_operator(graph, random);
      break;
    case 1:
      mutate_elements(graph, random);
      break;
    case 2: {
      Node& node = any_of(graph.nodes(), random);
      node.set_operand(random.integer(0, node.operands().size()),
                       random.chance(0.3) ? nullptr : &any_of(graph.values(), random));
      break;
    }
    case 3:
    case 4:
      mutate_option(any_of(graph.nodes(), random), random);
      break;
    default:
      mutate_value(graph, random);
  }
  // Declared shapes would refuse most changes before they reach a kernel.
  if (random.chance(0.6)) return;
  for (Value& value : graph.values()) {
    if (value.producer()) value.type.shape = Shape::unranked();
  }
}

}  // namespace circlet
