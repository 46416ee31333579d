#pragma once

#include <memory>

#include "interpreter/interpreter.h"
#include "quantize/statistics.h"

namespace circlet {

// Runs samples through a float model and records its statistics. Each sample starts from the first state.
// The module and the further observers must outlive it.
class Calibrator {
 public:
  explicit Calibrator(const Module& module, std::vector<ExecutionObserver*> observers = {});
  ~Calibrator();

  void add(std::span<const Tensor> inputs);
  // The statistics of the samples added since the last call.
  Statistics take();

 private:
  class RangeObserver;

  std::unique_ptr<RangeObserver> ranges_;
  Interpreter interpreter_;
};

// The statistics of samples that are all at hand.
Statistics calibrate(const Module& module, std::span<const Sample> samples);

}  // namespace circlet
