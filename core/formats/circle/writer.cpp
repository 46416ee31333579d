// Lays out a file: the FlatBuffer, then any weights that do not fit in it, then any archive.

#include <algorithm>
#include <unordered_map>

#include "formats/circle/archive.h"
#include "formats/circle/circle.h"
#include "formats/circle/table_writer.h"
#include "formats/circle/tflite_rules.h"
#include "support/checked.h"

namespace circlet {
namespace {

// Equal data is stored once. Buffer 0 is empty.
class BufferTable {
 public:
  uint32_t index_of(const Bytes& data) {
    const auto [place, is_new_place] = by_place_.try_emplace({data.data(), data.size()});
    if (!is_new_place) return place->second;
    const auto [content, is_new] = by_content_.try_emplace(data.text(), buffers.size());
    if (is_new) {
      buffers.push_back(data);
      padded_bytes += round_up<uint64_t>(data.size(), kDataAlignment);
    }
    return place->second = content->second;
  }

  std::vector<Bytes> buffers{Bytes()};
  uint64_t padded_bytes = 0;

 private:
  std::map<std::pair<const uint8_t*, size_t>, uint32_t> by_place_;  // Spares hashing data twice.
  std::unordered_map<std::string_view, uint32_t> by_content_{{"", 0}};
};

// ONE reads a size of 1 as a placeholder, and wants strings and metadata inline; so small data stays there.
bool may_follow(const Bytes& data) { return data.size() >= 1024; }

// If `following_at` is not 0, large buffers are only referred to, one after another from that offset.
void build(flatbuffers::FlatBufferBuilder& builder, const Module& module, bool is_tflite, BufferTable& table,
           uint64_t following_at) {
  std::vector<flatbuffers::Offset<schema::Buffer>> buffers;
  for (const Bytes& data : table.buffers) {
    if (following_at > 0 && may_follow(data)) {
      buffers.push_back(schema::CreateBuffer(builder, 0, following_at, data.size()));
      following_at += round_up(data.size(), kDataAlignment);
    } else {
      builder.ForceVectorAlignment(data.size(), 1, kDataAlignment);
      buffers.push_back(
          schema::CreateBuffer(builder, data.empty() ? 0 : builder.CreateVector(data.data(), data.size())));
    }
  }
  write_tables(builder, module, is_tflite, buffers, [&](const Bytes& data) { return table.index_of(data); });
}

Bytes write_file(const Module& module, bool is_tflite, uint64_t inline_limit) {
  // A dry run finds the buffers and the size of the rest, so that the file is allocated once.
  BufferTable table;
  flatbuffers::FlatBufferBuilder dry_run;
  write_tables(dry_run, module, is_tflite, {}, [&](const Bytes& data) { return table.index_of(data); });
  const uint64_t table_bytes =
      round_up<uint64_t>(dry_run.GetSize() + 64 * table.buffers.size() + (1 << 16), kDataAlignment);
  const bool all_inline = table.padded_bytes + table_bytes <= inline_limit;
  require(table_bytes + table.padded_bytes + module.archive.size() < UINT32_MAX,
          "the model is past the limit of 4 GiB for a file");

  uint64_t inline_bytes = table_bytes;
  for (const Bytes& data : table.buffers)
    inline_bytes += all_inline || !may_follow(data) ? round_up(data.size(), kDataAlignment) : 0;
  const auto builder = std::make_shared<flatbuffers::FlatBufferBuilder>(inline_bytes);
  build(*builder, module, is_tflite, table, all_inline ? 0 : inline_bytes);
  if (all_inline && module.archive.empty())
    return {builder, {builder->GetBufferPointer(), builder->GetSize()}};

  std::vector<uint8_t> file;
  file.reserve(table_bytes + table.padded_bytes + module.archive.size());
  const auto append = [&](std::span<const uint8_t> bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  };
  append({builder->GetBufferPointer(), builder->GetSize()});
  if (!all_inline) {
    file.resize(inline_bytes);
    for (const Bytes& data : table.buffers | std::views::filter(may_follow)) {
      append(data.span());
      file.resize(round_up(file.size(), kDataAlignment));
    }
  }
  append(relocate_archive(module.archive, file.size()).span());
  return Bytes(std::move(file));
}

}  // namespace

Bytes write_circle(const Module& module, uint64_t inline_limit) {
  return write_file(module, false, inline_limit);
}

Bytes write_tflite(const Module& module, uint64_t inline_limit) {
  return write_file(adapted_to_tflite(module), true, inline_limit);
}

}  // namespace circlet
