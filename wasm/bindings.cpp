#include <emscripten/bind.h>

#include "api/api.h"

namespace {

// Gives the function's bytes as a Uint8Array on the engine's memory.
template <auto function, class... Args>
emscripten::val viewing(Args... args) {
  const std::span<const uint8_t> bytes = function(args...);
  return emscripten::val(emscripten::typed_memory_view(bytes.size(), bytes.data()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(circlet) {
  using namespace circlet::api;
  emscripten::function("call", &call);
  emscripten::function("allocate", &allocate);
  emscripten::function("view", &viewing<view, Handle>);
  emscripten::function("release", &release);
  emscripten::function("lastInput", &viewing<last_input, Handle, int>);
  emscripten::function("runAgain", &run_again);
  emscripten::function("lastOutput", &viewing<last_output, Handle, int>);
  emscripten::constant("outOfMemory", std::string(kOutOfMemory));
}
