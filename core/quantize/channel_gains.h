#pragma once

#include <map>

#include "ir/module.h"

namespace circlet {

// By how much equalisation multiplied the channels (the last axis) of a model's inner tensors. A model keeps
// this as metadata, so that it can be compared layer by layer with the one that it was made from.
class ChannelGains {
 public:
  // A gain is 2^(steps / kStepsPerOctave), which takes one byte.
  static constexpr int kStepsPerOctave = 8;
  static float gain(uint8_t steps);

  // None if the metadata is missing, damaged or of another version.
  explicit ChannelGains(const Module& module);

  // Empty if the tensor is as it was.
  std::vector<float> of(const std::string& tensor) const;
  void raise(const std::string& tensor, std::span<const uint8_t> steps);
  void store(Module& module) const;

 private:
  std::map<uint32_t, std::vector<uint8_t>> steps_;  // By a hash of the name, as names can be long.
};

}  // namespace circlet
