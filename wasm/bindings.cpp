#include <emscripten/bind.h>

#include "api/api.h"

namespace {

emscripten::val view_of(circlet::api::Handle buffer) {
  const std::span<const uint8_t> bytes = circlet::api::view(buffer);
  return emscripten::val(emscripten::typed_memory_view(bytes.size(), bytes.data()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(circlet) {
  emscripten::function("call", &circlet::api::call);
  emscripten::function("allocate", &circlet::api::allocate);
  emscripten::function("view", &view_of);
  emscripten::function("release", &circlet::api::release);
  emscripten::constant("outOfMemory", std::string(circlet::api::kOutOfMemory));
}
