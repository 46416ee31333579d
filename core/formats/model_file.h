#pragma once

#include <string_view>

#include "ir/module.h"

namespace circlet {

enum class Format : uint8_t { kCircle, kTflite, kOnnx, kText };

// "circle", "tflite", "onnx", "cir": also the file's suffix.
std::string_view name_of(Format format);

// By content. Fails, saying what the file seems to be, if it is no model.
Format detect_format(const Bytes& file);

// Reads and verifies a model of any format, ONNX with the default settings. Constants may point into `file`.
Module read_model(const Bytes& file);

// Fails, naming every offender, if the format cannot express the model.
Bytes write_model(const Module& module, Format format);
// The same file as pieces to write one after another, without a second copy of the weights.
std::vector<Bytes> write_pieces(const Module& module, Format format);

}  // namespace circlet
