// Circle files that pass the FlatBuffers verifier, so that the search is spent on what lies behind it.

#include "formats/circle/circle.h"
#include "fuzz/exercise.h"
#include "fuzz/mutations.h"

using namespace circlet;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  bool opens = false;
  exercise([&] {
    Module module = read_circle(Bytes::copy_of({data, size}));
    opens = true;
    return module;
  });
  // The mutator can only go on from a file that opens.
  return opens ? 0 : -1;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Random random(seed);
  attempt([&] {
    Module module = read_circle(Bytes::copy_of({data, size}));
    const bool in_tables = random.chance(0.25);
    for (int edits = in_tables ? 0 : random.integer(1, 2); edits > 0;) {
      edits -= attempt([&] { mutate_graph(module, random); }) || random.chance(0.1);
    }
    const Bytes file = concatenate(write_circle(module));
    if (file.size() > max_size) return;
    size = std::ranges::copy(file.span(), data).out - data;
    if (in_tables) mutate_tables({data, size}, random);
  });
  return size;
}
