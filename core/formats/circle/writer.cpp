// Lays out a file: the tables with the small buffers, then the large buffers, then any archive.

#include "formats/circle/archive.h"
#include "formats/circle/circle.h"
#include "formats/circle/table_writer.h"
#include "formats/circle/tflite_rules.h"
#include "support/checked.h"

namespace circlet {
namespace {

// Large data is not copied into the builder, but follows what it builds.
bool follows_tables(const Bytes& data) { return data.size() >= 4096; }

// What goes before such data: padding, then the length that makes it a FlatBuffers vector.
Bytes vector_header(const Bytes& data) {
  return Bytes(std::vector<uint32_t>{0, 0, 0, static_cast<uint32_t>(data.size())});
}

Bytes padding_after(const Bytes& data) {
  return Bytes(std::vector<uint8_t>(round_up(data.size(), kDataAlignment) - data.size()));
}

// A buffer whose vector starts `distance` bytes past the end of what the builder builds.
flatbuffers::Offset<schema::Buffer> buffer_past_end(flatbuffers::FlatBufferBuilder& builder,
                                                    uint64_t distance) {
  schema::BufferBuilder table(builder);
  builder.Align(sizeof(uint32_t));
  builder.AddElement(schema::Buffer::VT_DATA,
                     static_cast<uint32_t>(sizeof(uint32_t) + builder.GetSize() + distance));
  return table.Finish();
}

// With `table_bytes`, large buffers are found by their offset in the file, outside the FlatBuffer.
std::vector<Bytes> lay_out(const Module& module, bool is_tflite, std::optional<uint64_t> table_bytes) {
  const auto builder = std::make_shared<flatbuffers::FlatBufferBuilder>();
  builder->TrackMinAlign(kDataAlignment);
  std::vector<Bytes> pieces(1);
  uint64_t following = 0;
  write_tables(*builder, module, is_tflite, [&](const Bytes& data) {
    if (!follows_tables(data)) {
      builder->ForceVectorAlignment(data.size(), 1, kDataAlignment);
      return schema::CreateBuffer(*builder,
                                  data.empty() ? 0 : builder->CreateVector(data.data(), data.size()));
    }
    const uint64_t start = following + kDataAlignment;
    following = start + round_up(data.size(), kDataAlignment);
    pieces.insert(pieces.end(), {vector_header(data), data, padding_after(data)});
    return table_bytes ? schema::CreateBuffer(*builder, 0, *table_bytes + start, data.size())
                       : buffer_past_end(*builder, start - sizeof(uint32_t));
  });
  pieces[0] = {builder, {builder->GetBufferPointer(), builder->GetSize()}};
  return pieces;
}

std::vector<Bytes> write_file(const Module& module, bool is_tflite, uint64_t flatbuffer_limit) {
  std::vector<Bytes> pieces = lay_out(module, is_tflite, std::nullopt);
  // The size of the tables does not depend on the offsets in them, so a dry run finds it.
  if (total_size(pieces) > flatbuffer_limit)
    pieces = lay_out(module, is_tflite, lay_out(module, is_tflite, 0)[0].size());
  pieces.push_back(relocate_archive(module.archive, total_size(pieces)));
  return pieces;
}

}  // namespace

std::vector<Bytes> write_circle(const Module& module, uint64_t flatbuffer_limit) {
  return write_file(module, false, flatbuffer_limit);
}

std::vector<Bytes> write_tflite(const Module& module, uint64_t flatbuffer_limit) {
  return write_file(adapted_to_tflite(module), true, flatbuffer_limit);
}

}  // namespace circlet
