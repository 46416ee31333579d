#pragma once

#include <optional>

#include "ir/graph.h"

namespace circlet {

// The attributes of a custom operator, which it keeps as a FlexBuffer map.
class CustomOptions {
 public:
  // Fails unless the bytes are such a map, or there are none.
  explicit CustomOptions(const Operation& operation);

  // Without a fallback, a missing key is an error.
  int integer(const char* key, std::optional<int> fallback = {}) const;
  float real(const char* key) const;
  std::string text(const char* key) const;
  std::vector<int> integers(const char* key) const;
  // False if missing.
  bool flag(const char* key) const { return integer(key, 0) != 0; }

 private:
  std::vector<uint8_t> bytes_;  // A copy, since a file does not align them.
};

}  // namespace circlet
