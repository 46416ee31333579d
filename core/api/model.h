#pragma once

#include "api/calls.h"
#include "formats/model_file.h"
#include "interpreter/interpreter.h"

namespace circlet::api {

struct Model : Object {
  struct LastRun {
    std::vector<Bytes> given;  // The caller's arrays, in the caller's order.
    std::vector<Tensor> inputs;
    std::vector<const Slot*> outputs;
    std::vector<Shape> output_shapes;
  };

  Model(Module module, Format format) : module(std::move(module)), format(format) {}

  const Module module;
  const Format format;                     // What it, or the model that it was made from, was read from.
  std::optional<Interpreter> interpreter;  // Prepared by the first run.
  LastRun last_run;
};

// The request's "model".
std::shared_ptr<Model> model_from(const Json& request);

// Keeps the module, and gives its handle with what callers know of it without asking.
Json keep_model(Module module, Format format);

// {name, type, shape, quantization}
Json json_of(const Value& value);

}  // namespace circlet::api
