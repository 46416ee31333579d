#pragma once

#include <functional>

#include "formats/circle/circle.h"

namespace circlet {

using WriteBuffer = std::function<flatbuffers::Offset<schema::Buffer>(const Bytes&)>;

// Builds and finishes the FlatBuffer. `write_buffer` is called once for each distinct run of data.
void write_tables(flatbuffers::FlatBufferBuilder& builder, const Module& module, bool is_tflite,
                  const WriteBuffer& write_buffer);

}  // namespace circlet
