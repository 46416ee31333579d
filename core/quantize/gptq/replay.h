#pragma once

#include <unordered_map>

#include "interpreter/interpreter.h"
#include "quantize/gptq/weight_matrix.h"
#include "quantize/statistics.h"

namespace circlet {

// A main graph cut before each of some layers. Leg t computes all that it can without the layers of turn t
// and later ones, so it begins with those of turn t − 1.
struct Legs {
  Legs(const Graph& graph, std::span<const Siblings> turns);

  // Whether running the legs one by one does what running the graph does: resources would be lost between
  // them.
  static bool suit(const Graph& graph);
  // The most that one sample holds between two legs, with each dynamic size taken as 1.
  int64_t peak_bytes() const;

  std::vector<Region> regions;
  std::vector<std::vector<const Value*>> last_read;  // By leg.
};

// Takes all samples through a model one leg at a time, holding only the tensors that later legs read. Each
// operator runs once for each sample. A layer's weights may change until its leg begins.
class Replay {
 public:
  Replay(const Module& module, std::span<const Siblings> turns, std::span<const Sample> samples);

  // Takes the next sample through the current leg. False if it was the last, and the next leg is now current.
  bool step();
  // Empty if the value is neither held nor a constant.
  std::optional<Tensor> find(size_t sample, const Value* value) const;

 private:
  const Module& module_;
  Legs legs_;
  std::vector<std::unordered_map<const Value*, Tensor>> held_;  // By sample.
  size_t leg_ = 0;
  size_t sample_ = 0;
  std::optional<Interpreter> interpreter_;
};

}  // namespace circlet
