#include "formats/text.h"
#include "fuzz/exercise.h"

using namespace circlet;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  exercise([&] { return parse_text({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
