#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace circlet {

// An immutable run of bytes that keeps its storage alive. Copies and slices share that storage.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const void> owner, std::span<const uint8_t> view)
      : owner_(std::move(owner)), view_(view) {}

  template <class T>
  explicit Bytes(std::vector<T> values) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    view_ = {reinterpret_cast<const uint8_t*>(owner->data()), owner->size() * sizeof(T)};
    owner_ = std::move(owner);
  }

  static Bytes copy_of(std::span<const uint8_t> bytes);
  static Bytes copy_of(std::string_view text);

  const uint8_t* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::span<const uint8_t> span() const { return view_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  // Fails if the slice runs past the end.
  Bytes slice(uint64_t offset, uint64_t length) const;

  // By content, and the same on every platform. Not cryptographic.
  uint64_t hash() const;
  // By content.
  bool operator==(const Bytes& other) const;

 private:
  std::shared_ptr<const void> owner_;
  std::span<const uint8_t> view_;
};

uint64_t total_size(std::span<const Bytes> pieces);
Bytes concatenate(std::span<const Bytes> pieces);

}  // namespace circlet
