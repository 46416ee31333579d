#include "support/bytes.h"

#include "support/error.h"

namespace circlet {

Bytes Bytes::copy_of(std::span<const uint8_t> bytes) { return Bytes(std::vector(bytes.begin(), bytes.end())); }

Bytes Bytes::copy_of(std::string_view text) { return Bytes(std::vector(text.begin(), text.end())); }

Bytes Bytes::slice(uint64_t offset, uint64_t length) const {
  require(offset <= size() && length <= size() - offset,
          "{} bytes at offset {} lie past the end, at {}; the file may be cut off", length, offset, size());
  return {owner_, view_.subspan(offset, length)};
}

bool Bytes::operator==(const Bytes& other) const {
  return size() == other.size() && (data() == other.data() || text() == other.text());
}

}  // namespace circlet
