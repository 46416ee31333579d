#include "formats/onnx/onnx.h"
#include "fuzz/exercise.h"

using namespace circlet;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes file = Bytes::copy_of({data, size});
  attempt([&] { external_data_locations(file); });
  exercise([&] {
    return import_onnx(file, {.external_data = [&](const std::string&) { return file; },
                              .single_batch = size % 2 == 0,
                              .channels_last = size % 3 == 0,
                              .canonical = size % 7 == 0});
  });
  return 0;
}
