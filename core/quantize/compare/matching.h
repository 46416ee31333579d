#pragma once

#include "ir/module.h"

// Which tensors of two models stand for the same thing.
namespace circlet {

struct Counterparts {
  const Value* first;
  const Value* second;
  // Equalisation rescales channels and keeps names. If not empty: second ≈ gain × first, along the last axis.
  std::vector<float> gains;
};

// Fails unless the same samples can feed both.
void require_same_inputs(const Graph& first, const Graph& second);

// One for each numeric output of `second`: by name if all names are known, and else by position. An output
// that was split matches a tensor inside `first`. Fails if the outputs do not correspond.
std::vector<Counterparts> match_outputs(const Graph& first, const Graph& second);

// The real tensors that depend on the inputs and have one name and shape in both, in the order of `first`.
// An input is among them if `second` quantizes it.
std::vector<Counterparts> match_layers(const Module& first, const Module& second);

}  // namespace circlet
