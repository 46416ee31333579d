#include "fuzz/attempt.h"

#include <cstdlib>
#include <new>
#include <utility>

#include "support/error.h"

namespace {

// libFuzzer's own allocations are not limited.
thread_local size_t largest_allocation = SIZE_MAX;

void* allocate(size_t bytes, std::align_val_t alignment = std::align_val_t{16}) {
  void* memory = nullptr;
  if (bytes > largest_allocation || posix_memalign(&memory, std::to_underlying(alignment), bytes) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

void* operator new(size_t bytes) { return allocate(bytes); }
void* operator new[](size_t bytes) { return allocate(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment) { return allocate(bytes, alignment); }
void* operator new[](size_t bytes, std::align_val_t alignment) { return allocate(bytes, alignment); }

// The sanitizer's own `delete` frees what those give.
extern "C" const char* __asan_default_options() {
  return "alloc_dealloc_mismatch=0:new_delete_type_mismatch=0";
}

bool circlet::attempt(const std::function<void()>& work) {
  const size_t outer_limit = std::exchange(largest_allocation, 2 << 20);
  bool succeeded = true;
  try {
    work();
  } catch (const Error&) {
    succeeded = false;
  } catch (const std::bad_alloc&) {
    succeeded = false;
  } catch (const std::length_error&) {
    succeeded = false;
  }
  largest_allocation = outer_limit;
  return succeeded;
}
