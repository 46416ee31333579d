#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "quantize/quantizer.h"

namespace circlet {

// What a job has settled so far. Each stage improves on it, and `quantize` turns it into the result.
struct Draft {
  Module model;           // In float. Equalisation rescales its channels, but keeps all names.
  Statistics statistics;  // Of `model`.
  QuantizeSettings settings;
  ChosenWeights weights;
  std::vector<Sample> samples;
  std::vector<Note> notes;
  std::vector<RoundingGain> gains;
  std::optional<Quantized> result;  // If a stage has made it already.
};

struct Progress {
  std::string stage;
  int done = 0;
  int total = 0;
};

// A part of a job, done in short steps. It keeps the draft by reference.
class Stage {
 public:
  virtual ~Stage() = default;
  // False once the stage is complete.
  virtual bool step() = 0;
  virtual Progress progress() const = 0;
};

// All that follows calibration, as a series of short calls:
//   while (job.step()) show(job.progress());
class QuantizationJob {
 public:
  // Fails on settings that cannot work, whatever the data: to call before calibrating.
  static void check(const Module& module, const QuantizeSettings& settings);
  // How many of the `available` samples the job can use. They should be spread evenly.
  static int samples_wanted(const Module& module, const QuantizeSettings& settings, int available);

  // Constant Dequantize and Densify must have been folded. Without samples, nothing is tried.
  QuantizationJob(Module module, Statistics statistics, QuantizeSettings settings,
                  std::vector<Sample> samples);
  QuantizationJob(const QuantizationJob&) = delete;

  // False once the result is ready.
  bool step();
  Progress progress() const;
  const Quantized& result() const { return draft_.result.value(); }
  const Draft& draft() const { return draft_; }

 private:
  Draft draft_;
  // A stage is made when its turn comes, from the draft as the earlier ones left it.
  std::deque<std::function<std::unique_ptr<Stage>(Draft&)>> waiting_;
  std::unique_ptr<Stage> stage_;
};

}  // namespace circlet
