#include "formats/circle/archive.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace circlet {
namespace {

// Sizes and field positions from the zip specification (APPNOTE.TXT, 4.3.12 and 4.3.16).
constexpr size_t kEndRecordBytes = 22;
constexpr size_t kEntryBytes = 46;
constexpr size_t kEntryOffsetField = 42;
constexpr size_t kEndOffsetField = 16;

template <class T>
T field_at(std::string_view file, size_t position) {
  T value;
  std::memcpy(&value, &file[position], sizeof value);
  return value;
}

struct Directory {
  size_t start;                       // Where the first member really is.
  uint32_t recorded_start;            // Where the directory says it is.
  std::vector<size_t> offset_fields;  // The positions of all recorded offsets.
};

std::optional<Directory> find_directory(std::string_view file) {
  const size_t tail = file.size() - std::min(file.size(), kEndRecordBytes + UINT16_MAX);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  const size_t end = tail + found;
  if (found == std::string_view::npos || end + kEndRecordBytes > file.size()) return std::nullopt;
  const auto size = field_at<uint32_t>(file, end + 12);
  if (end + kEndRecordBytes + field_at<uint16_t>(file, end + 20) != file.size() || size > end)
    return std::nullopt;

  const auto recorded = field_at<uint32_t>(file, end + kEndOffsetField);
  Directory directory{0, recorded, {end + kEndOffsetField}};
  for (size_t entry = end - size; entry < end;) {
    if (entry + kEntryBytes > end || !file.substr(entry).starts_with("PK\1\2")) return std::nullopt;
    directory.offset_fields.push_back(entry + kEntryOffsetField);
    directory.recorded_start =
        std::min(directory.recorded_start, field_at<uint32_t>(file, entry + kEntryOffsetField));
    // The name, the extra field and the comment follow.
    entry += kEntryBytes + field_at<uint16_t>(file, entry + 28) + field_at<uint16_t>(file, entry + 30) +
             field_at<uint16_t>(file, entry + 32);
  }
  const size_t members = recorded - directory.recorded_start;
  if (members > end - size) return std::nullopt;
  directory.start = end - size - members;
  return directory;
}

Bytes moved_to(const Bytes& file, const Directory& directory, uint64_t offset) {
  std::vector<uint8_t> zip(file.data() + directory.start, file.data() + file.size());
  for (const size_t field : directory.offset_fields) {
    const auto moved =
        static_cast<uint32_t>(field_at<uint32_t>(file.text(), field) - directory.recorded_start + offset);
    std::memcpy(&zip[field - directory.start], &moved, sizeof moved);
  }
  return Bytes(std::move(zip));
}

}  // namespace

Bytes detach_archive(const Bytes& file) {
  const std::optional<Directory> directory = find_directory(file.text());
  return directory ? moved_to(file, *directory, 0) : Bytes();
}

Bytes relocate_archive(const Bytes& archive, uint64_t offset) {
  const std::optional<Directory> directory = find_directory(archive.text());
  return directory ? moved_to(archive, *directory, offset) : archive;
}

}  // namespace circlet
