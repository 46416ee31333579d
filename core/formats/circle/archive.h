#pragma once

#include "support/bytes.h"

// TFLite's metadata tools append a zip file to a model. Its offsets count from the start of the model's file.
namespace circlet {

// The zip file that ends `file`, made to stand alone; empty if there is none.
Bytes detach_archive(const Bytes& file);

// The same zip file, made to start at `offset` of another file.
Bytes relocate_archive(const Bytes& archive, uint64_t offset);

}  // namespace circlet
