#pragma once

#include "ir/module.h"
#include "schema/enums.h"
#include "schema/model_generated.h"

// Circle and TFLite, which share one container.
namespace circlet {

constexpr const char* kCircleIdentifier = "CIR0";
constexpr const char* kTfliteIdentifier = "TFL3";

constexpr size_t kDataAlignment = 16;

// TFLite differs from the schema in two places.
constexpr flatbuffers::voffset_t kTfliteDebugIndexSlot = schema::SubGraph::VT_DEPRECATED_DATA_FORMAT;
constexpr auto kTfliteBlockwiseTag = schema::QuantizationDetails::MXQuantization;

// Either format, by its identifier.
Module read_circle(const Bytes& file);

// The file, in pieces that share the data of large constants. A FlatBuffer ends at 2 GiB; in a larger
// file, those constants lie outside it.
std::vector<Bytes> write_circle(const Module& module,
                                uint64_t flatbuffer_limit = FLATBUFFERS_MAX_BUFFER_SIZE - 1);
std::vector<Bytes> write_tflite(const Module& module,
                                uint64_t flatbuffer_limit = FLATBUFFERS_MAX_BUFFER_SIZE - 1);

}  // namespace circlet
