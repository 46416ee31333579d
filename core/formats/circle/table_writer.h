#pragma once

#include <functional>

#include "formats/circle/circle.h"

namespace circlet {

using BufferIndex = std::function<uint32_t(const Bytes&)>;

// Adds all of the model but its buffers, which are already there, and finishes the FlatBuffer.
void write_tables(flatbuffers::FlatBufferBuilder& builder, const Module& module, bool is_tflite,
                  const std::vector<flatbuffers::Offset<schema::Buffer>>& buffers,
                  const BufferIndex& buffer_index);

}  // namespace circlet
