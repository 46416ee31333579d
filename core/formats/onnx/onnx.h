#pragma once

#include <functional>
#include <map>

#include "ir/module.h"

namespace circlet {

struct OnnxSettings {
  // Gives the whole file at one of external_data_locations(), or nothing if it is missing.
  std::function<std::optional<Bytes>(const std::string& location)> external_data;
  // Sizes for symbolic dimensions, by name.
  std::map<std::string, int> dimensions;
  // Gives the first axis of an input the size 1, where it is still unknown.
  bool single_batch = false;
  // Inputs and outputs of rank 4 become NHWC. Otherwise the interface keeps its layout.
  bool channels_last = false;
  // Stops at the canonical dialect, which the passes lower_canonical and cancel_codecs take to Circle.
  bool canonical = false;
};

// The files that hold the model's external data, each once, relative to its folder.
// Fails if one of them would lie outside that folder.
std::vector<std::string> external_data_locations(const Bytes& file);

// Fails with one list of all that is unsupported, by operator and attribute.
Module import_onnx(const Bytes& file, const OnnxSettings& settings = {});

}  // namespace circlet
