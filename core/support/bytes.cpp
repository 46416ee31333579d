#include "support/bytes.h"

#include <cstring>

#include "support/error.h"
#include "support/random.h"

namespace circlet {

Bytes Bytes::copy_of(std::span<const uint8_t> bytes) {
  return Bytes(std::vector(bytes.begin(), bytes.end()));
}

Bytes Bytes::copy_of(std::string_view text) { return Bytes(std::vector(text.begin(), text.end())); }

Bytes Bytes::slice(uint64_t offset, uint64_t length) const {
  require(offset <= size() && length <= size() - offset,
          "{} bytes at offset {} lie past the end, at {}; the file may be cut off", length, offset, size());
  return {owner_, view_.subspan(offset, length)};
}

uint64_t Bytes::hash() const {
  uint64_t hash = size();
  const auto mix = [&](uint64_t word) { hash = Random(hash ^ word).bits(); };
  uint64_t word = 0;
  const size_t whole = size() - size() % sizeof word;
  for (size_t at = 0; at < whole; at += sizeof word) {
    std::memcpy(&word, data() + at, sizeof word);
    mix(word);
  }
  for (const uint8_t byte : view_.subspan(whole)) mix(byte);
  return hash;
}

bool Bytes::operator==(const Bytes& other) const {
  return size() == other.size() && (data() == other.data() || text() == other.text());
}

uint64_t total_size(std::span<const Bytes> pieces) {
  uint64_t size = 0;
  for (const Bytes& piece : pieces) size += piece.size();
  return size;
}

Bytes concatenate(std::span<const Bytes> pieces) {
  if (pieces.size() == 1) return pieces[0];
  std::vector<uint8_t> whole;
  require(total_size(pieces) <= whole.max_size(), "{} bytes do not fit in memory in one piece",
          total_size(pieces));
  whole.reserve(total_size(pieces));
  for (const Bytes& piece : pieces) whole.insert(whole.end(), piece.data(), piece.data() + piece.size());
  return Bytes(std::move(whole));
}

}  // namespace circlet
