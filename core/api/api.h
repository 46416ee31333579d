#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// All that a host program sees of Circlet: named calls that take and give JSON, and handles to what they
// leave behind. wasm/engine/calls.ts lists the calls.
namespace circlet::api {

using Handle = int;

constexpr std::string_view kOutOfMemory =
    "out of memory (the limit is 4 GB): close other models, use fewer jobs, or extract a part of the model";

// Never throws: a failure gives {"$error": message}. In a request, bytes are the handle of a buffer. In a
// reply they are {"$bytes": handle}, which the caller releases.
std::string call(const std::string& name, const std::string& request);

// A buffer for the caller to fill; 0 if there is no room.
Handle allocate(size_t size);
std::span<const uint8_t> view(Handle buffer);
void release(Handle object);

// A small model runs in less time than JSON takes. So after a "run" that was "repeatable", the caller may
// overwrite its inputs and run again. That gives false if it fails, or if an output's shape changes.
std::span<const uint8_t> last_input(Handle model, int position);
bool run_again(Handle model);
std::span<const uint8_t> last_output(Handle model, int position);

}  // namespace circlet::api
