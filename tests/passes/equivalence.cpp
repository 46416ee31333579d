#include "passes/equivalence.h"

namespace circlet {
namespace {

class StructureComparison {
 public:
  bool same(const Graph& actual, const Graph& expected) {
    if (actual.nodes().size() != expected.nodes().size() ||
        actual.inputs().size() != expected.inputs().size())
      return false;
    for (size_t i = 0; i < actual.inputs().size(); ++i) twins_[expected.inputs()[i]] = actual.inputs()[i];
    return same(actual.inputs(), expected.inputs()) && same(actual.outputs(), expected.outputs());
  }

  std::string place = "the number of operators or inputs";

 private:
  // An omitted operand is as good as a shorter list.
  bool same(std::vector<Value*> actual, std::vector<Value*> expected) {
    actual.resize(std::max(actual.size(), expected.size()));
    expected.resize(actual.size());
    return std::ranges::equal(actual, expected,
                              [&](const Value* a, const Value* b) { return a && b ? same(*a, *b) : a == b; });
  }

  bool same(const Value& actual, const Value& expected) {
    place = expected.name;
    if (actual.type != expected.type) return false;
    if (const auto [twin, is_first] = twins_.try_emplace(&expected, &actual); !is_first)
      return twin->second == &actual;
    if (expected.producer()) return actual.producer() && same(*actual.producer(), *expected.producer());
    if (expected.is_variable) return actual.is_variable;
    return actual.is_constant() && (!expected.data || is_near(actual.constant(), expected.constant(), 1e-6));
  }

  bool same(const Node& actual, const Node& expected) {
    Options options = expected.options;
    if (actual.options.has("new_shape") && expected.operand(1) && expected.operand(1)->is_constant())
      options.set("new_shape", expected.operand(1)->constant().integers());
    return actual.opcode == expected.opcode && actual.options == options &&
           same(actual.operands(), expected.operands()) && same(actual.results(), expected.results());
  }

  std::map<const Value*, const Value*> twins_;
};

}  // namespace

testing::AssertionResult has_same_structure(const Module& actual, const Module& expected) {
  StructureComparison comparison;
  const auto same = [&](const Graph& a, const Graph& b) { return comparison.same(a, b); };
  if (std::ranges::equal(actual.graphs, expected.graphs, same)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the result differs at " << comparison.place << ":\n"
                                     << print_view(actual);
}

testing::AssertionResult has_same_interface(const Module& actual, const Module& expected) {
  const auto same_value = [](const Value* a, const Value* b) {
    return a->name == b->name && a->type == b->type;
  };
  const auto same = [&](const Graph& a, const Graph& b) {
    return std::ranges::equal(a.inputs(), b.inputs(), same_value) &&
           std::ranges::equal(a.outputs(), b.outputs(), same_value);
  };
  if (std::ranges::equal(actual.graphs, expected.graphs, same) && actual.signatures == expected.signatures)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the interface has changed:\n" << print_view(actual);
}

std::vector<Tensor> wide_inputs(const Module& module, uint64_t seed, int dynamic_size) {
  Module settled{.graphs = std::vector<Graph>(1)};
  for (const Value* input : module.main().inputs())
    std::ranges::replace(settled.main().add_input("", input->type).type.shape, kDynamic, dynamic_size);
  std::vector<Tensor> inputs = random_inputs(settled, seed);
  for (Tensor& input : inputs) {
    if (!is_float(input.type.element)) continue;
    std::vector<float> reals = input.reals();
    for (float& real : reals) real *= 8;
    input = Tensor::from_reals(input.type, reals);
  }
  return inputs;
}

}  // namespace circlet
