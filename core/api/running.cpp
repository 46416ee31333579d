// The calls that run a model and give its outputs.
#include <algorithm>

#include "api/arrays.h"
#include "api/task.h"

namespace circlet::api {
namespace {

// Gives each sample's outputs, named "output0"…
class Runner : public Task {
 public:
  explicit Runner(const Json& request)
      : Task(request), interpreter_(model->module), keeps_state_(request.value("keepState", false)) {}

  void add(LabelledSample sample) override {
    if (!keeps_state_) interpreter_.reset_state();
    int position = 0;
    for (Tensor& output : interpreter_.run(sample.inputs))
      outputs_.emplace_back(formatted("output{}", position++), std::move(output));
  }
  KeyedArrays take() override { return std::exchange(outputs_, {}); }
  bool takes_nan() const override { return true; }

 private:
  Interpreter interpreter_;
  bool keeps_state_;
  KeyedArrays outputs_;
};

// The caller's array is the stored bytes, with nothing to convert.
bool is_plain(Element element) { return bits_of(element) >= 8 && element != Element::BFLOAT16; }

Json run_sample(const Json& request) {
  const auto model = model_from(request);
  const Graph& graph = model->module.main();
  const KeyedArrays given = arrays_from(request.at("inputs"));
  require(given.size() == graph.inputs().size(), "the model has {} inputs, but was given {}",
          graph.inputs().size(), given.size());
  std::vector<std::string> keys;
  for (const auto& [key, array] : given) keys.push_back(key);
  const std::vector<size_t> matches =
      request.at("named") ? match_keys(model->module, keys) : std::vector<size_t>();

  Model::LastRun& run = model->last_run = {};
  bool repeatable = true;
  for (size_t i = 0; i < given.size(); ++i) {
    const Tensor& array = given[matches.empty() ? i : matches[i]].second;
    run.inputs.push_back(fit_array(array, *graph.inputs()[i]));
    run.given.push_back(given[i].second.data);
    repeatable &= is_plain(array.type.element) && array.type.element == run.inputs[i].type.element;
  }
  if (!model->interpreter) model->interpreter.emplace(model->module);
  if (!request.value("keepState", false)) model->interpreter->reset_state();
  run.outputs = model->interpreter->run_in_place(run.inputs);
  for (const Slot* output : run.outputs) {
    run.output_shapes.push_back(output->shape());
    repeatable &= is_plain(output->element());
  }
  return {{"outputs", json_array(run.outputs, [](const Slot* output) { return json_of(output->copy()); })},
          {"repeatable", repeatable}};
}

Json start_running(const Json& request) { return keep(std::make_shared<Runner>(request)); }

const Endpoint kRunningEndpoints[] = {{"run", run_sample}, {"startRunning", start_running}};

}  // namespace

std::span<const uint8_t> last_input(Handle model, int position) {
  return find<Model>(model)->last_run.given.at(position).span();
}

bool run_again(Handle handle) {
  try {
    const auto model = find<Model>(handle);
    Model::LastRun& run = model->last_run;
    model->interpreter.value().reset_state();
    run.outputs = model->interpreter->run_in_place(run.inputs);
    return std::ranges::equal(run.outputs, run.output_shapes, {}, &Slot::shape);
  } catch (const std::exception&) {
    return false;
  }
}

std::span<const uint8_t> last_output(Handle model, int position) {
  const Slot& output = *find<Model>(model)->last_run.outputs.at(position);
  return {output.data, output.byte_size};
}

}  // namespace circlet::api
