#pragma once

#include "ir/dialect.h"
#include "schema/enums.h"
#include "schema/model_generated.h"

// Operator options to and from FlatBuffers, by reflection.
namespace circlet {

// A table of another kind than the operator's own is disregarded, as runtimes do.
Options read_options(const schema::Operator& stored, const Opcode& opcode);

struct WrittenOptionTable {
  bool in_second_union = false;
  uint8_t tag = 0;
  flatbuffers::Offset<void> table;
};

WrittenOptionTable write_options(flatbuffers::FlatBufferBuilder& builder, const Options& options);

}  // namespace circlet
