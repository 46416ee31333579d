#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace circlet::kernels {

// Uninitialised memory that starts on a cache line, and only grows.
class Buffer {
 public:
  // Room for `count` elements. Growing loses the contents.
  template <class T>
  T* reserve(size_t count) {
    const size_t lines = count / (sizeof(Line) / sizeof(T)) + 1;
    if (lines > capacity_) {
      capacity_ = 0;
      lines_.reset();
      lines_ = std::make_unique_for_overwrite<Line[]>(lines);
      capacity_ = lines;
    }
    return data<T>();
  }

  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(lines_.get());
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::unique_ptr<Line[]> lines_;
  size_t capacity_ = 0;
};

// Working memory that all layers share, so that it is always in cache: their operands, and their sums.
inline thread_local Buffer staging;
inline thread_local Buffer summing;

}  // namespace circlet::kernels
