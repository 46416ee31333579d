#include "formats/circle/circle.h"
#include "fuzz/exercise.h"

using namespace circlet;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  exercise([&] { return read_circle(Bytes::copy_of({data, size})); });
  return 0;
}
