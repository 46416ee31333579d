// Adds a pass and an observer to Circlet's core from outside it.

#include <iostream>

#include "formats/text.h"
#include "interpreter/interpreter.h"
#include "passes/optimize.h"

using namespace circlet;

// -(-x)  =>  x
const Pass kRemoveDoubleNegation{
    .name = "remove_double_negation",
    .summary = "Removes two Neg operators in a row",
    .rules = {{"double_negation", "NEG(NEG(x))", [](const Match& m, Builder&) { return Rewrite(m["x"]); }}},
};

class PeakObserver : public ExecutionObserver {
  bool wants_tensor(const Value& /*value*/) const override { return true; }
  void tensor_written(const Value& value, const Slot& slot) override {
    std::cout << value.name << " peaks at " << std::ranges::max(slot.reals()) << "\n";
  }
};

int main() {
  const Module model = parse_text(R"(
    input x: float32[3]
    negated = NEG(x)
    restored = NEG(negated)
    y = MUL(restored, 3)
    output y
  )");
  const Module shorter = optimize(model, {.flags = {{"remove_double_negation", ""}}}).module;

  PeakObserver peaks;
  Interpreter(shorter, {&peaks}).run(std::vector{Tensor::list<float>({-4, 1, 2})});
}
