#pragma once

#include "ir/module.h"

namespace circlet {

// A model's outputs on seeded inputs, to hold its optimised forms against.
class ModelCheck {
 public:
  // Empty if the model cannot run, or gives NaN or infinity on all the inputs tried.
  static std::optional<ModelCheck> of(const Module& original);

  // How the other model's outputs differ, in words; empty if they agree.
  std::string difference_of(const Module& other) const;

 private:
  struct Sample {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
  };

  std::vector<Sample> samples_;
};

}  // namespace circlet
