// Times each step of a model's plan, on the kernels of the relaxed SIMD engine.
#include <emscripten/bind.h>
#include <emscripten/emscripten.h>

#include <algorithm>
#include <numeric>

#include "formats/model_file.h"
#include "interpreter/interpreter.h"
#include "ir/operator.h"
#include "support/random.h"

namespace circlet {
namespace {

// Floats in [0, 1), codes all over their range, and other integers 1. A dynamic batch is 1.
Tensor random_input(const Value& input, int sequence) {
  Type type = input.type;
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (type.shape[axis] == kDynamic) type.shape[axis] = axis == 0 ? 1 : sequence;
  }
  Random random(input.id());
  std::vector<float> values(type.checked_count(), 1);
  for (float& value : values) {
    if (is_float(type.element)) value = random.real(0, 1);
    if (type.is_quantized())
      value = random.integer(code_range(type.element).min, code_range(type.element).max);
  }
  return {type, Tensor::from_reals({type.element, type.shape}, values).data};
}

class Profiler : private ExecutionObserver {
 public:
  Profiler(const std::string& file, int sequence) : module_(read_model(Bytes::copy_of(file))) {
    for (const Value* input : module_.main().inputs()) inputs_.push_back(random_input(*input, sequence));
  }

  void run() { plain_.run_in_place(inputs_); }

  void time_steps() {
    last_time_ = emscripten_get_now();
    timed_.run_in_place(inputs_);
  }

  // [{ operator, shapes, multiplyAdds, ms }], where `ms` has one time a run.
  emscripten::val steps() const {
    emscripten::val rows = emscripten::val::array();
    for (const auto& [id, row] : rows_) rows.call<void>("push", row);
    return rows;
  }

 private:
  void step_finished(const Call& call) override {
    const double ms = emscripten_get_now() - last_time_;
    auto [entry, is_new] = rows_.try_emplace(&call);
    if (is_new) entry->second = describe_step(call);
    entry->second["ms"].call<void>("push", ms);
    last_time_ = emscripten_get_now();
  }

  static emscripten::val describe_step(const Call& call) {
    std::string shapes;
    for (const Slot* operand : call.operands | std::views::take(2)) {
      if (operand) shapes += to_string(operand->shape()) + " ";
    }
    const auto count = definition_of(*call.node).multiply_adds;
    emscripten::val row = emscripten::val::object();
    row.set("operator", call.node->opcode.name());
    row.set("shapes", shapes + "→ " + (call.results.empty() ? "" : to_string(call.result().type)));
    row.set("multiplyAdds", count ? static_cast<double>(count(call)) : 0);
    row.set("ms", emscripten::val::array());
    return row;
  }

  Module module_;
  Interpreter plain_{module_};
  Interpreter timed_{module_, {this}};
  std::vector<Tensor> inputs_;
  std::map<const Call*, emscripten::val> rows_;
  double last_time_ = 0;
};

EMSCRIPTEN_BINDINGS(profiler) {
  emscripten::class_<Profiler>("Profiler")
      .constructor<std::string, int>()
      .function("run", &Profiler::run)
      .function("timeSteps", &Profiler::time_steps)
      .function("steps", &Profiler::steps);
}

}  // namespace
}  // namespace circlet
