#include "formats/circle/option_tables.h"

#include <flatbuffers/reflection_generated.h>

#include <cstring>

#include "support/error.h"

namespace circlet {
namespace {

// Calls body<T>() with the C++ type of a scalar in a file.
void dispatch_scalar(reflection::BaseType type, const auto& body) {
  switch (type) {
    case reflection::Byte:
      return body.template operator()<int8_t>();
    case reflection::Int:
      return body.template operator()<int32_t>();
    case reflection::UInt:
      return body.template operator()<uint32_t>();
    case reflection::Long:
      return body.template operator()<int64_t>();
    case reflection::Float:
      return body.template operator()<float>();
    default:
      return body.template operator()<uint8_t>();
  }
}

// How options hold a T.
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, float, int64_t>;

template <class T>
T default_of(const reflection::Field& field) {
  return std::is_floating_point_v<T> ? static_cast<T>(field.default_real())
                                     : static_cast<T>(field.default_integer());
}

// Circle 0.4 kept RandomOptions' seeds in 32 bits. Only the room that a field has tells that.
bool has_room_for_64_bits(const flatbuffers::Table& table, flatbuffers::voffset_t slot) {
  const int start = table.GetOptionalFieldOffset(slot);
  const int slots_end = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
  for (int other = 2; other < slots_end; other += 2) {  // The table's size comes first, and bounds it too.
    const int gap = table.GetOptionalFieldOffset(other) - start;
    if (gap > 0 && gap < 8) return false;
  }
  return true;
}

Option read_field(const flatbuffers::Table& table, const reflection::Field& field) {
  const flatbuffers::voffset_t slot = field.offset();
  const reflection::BaseType type = field.type()->base_type();
  Option value;
  if (type == reflection::String) {
    if (const auto* text = table.GetPointer<const flatbuffers::String*>(slot)) value = text->str();
  } else if (type == reflection::Vector) {
    dispatch_scalar(field.type()->element(), [&]<class T>() {
      const auto* list = table.GetPointer<const flatbuffers::Vector<T>*>(slot);
      if (list) value = std::vector<Wide<T>>(list->begin(), list->end());
    });
  } else {
    const bool is_narrow = type == reflection::Long && !has_room_for_64_bits(table, slot);
    dispatch_scalar(is_narrow ? reflection::Int : type,
                    [&]<class T>() { value = Wide<T>{table.GetField<T>(slot, default_of<T>(field))}; });
  }
  return value;
}

// 0 for a scalar, or for a list or string that is left out.
flatbuffers::uoffset_t write_outside_table(flatbuffers::FlatBufferBuilder& builder,
                                           const reflection::Field& field, const Option& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return builder.CreateString(*text).o;
  flatbuffers::uoffset_t offset = 0;
  dispatch_scalar(field.type()->element(), [&]<class T>() {
    const auto* list = std::get_if<std::vector<Wide<T>>>(&value);
    if (list) offset = builder.CreateVector(std::vector<T>(list->begin(), list->end())).o;
  });
  return offset;
}

// The union and tag of a table.
WrittenOptionTable place_of(const OptionTable& table) {
  static const std::map<std::string_view, WrittenOptionTable> kPlaces = [] {
    std::map<std::string_view, WrittenOptionTable> places;
    for (const bool second : {false, true}) {
      const char* name = second ? "circlet.schema.BuiltinOptions2" : "circlet.schema.BuiltinOptions";
      for (const reflection::EnumVal* tag :
           *dialect_of(Code::CUSTOM).schema().enums()->LookupByKey(name)->values()) {
        places[tag->name()->string_view()] = {second, static_cast<uint8_t>(tag->value())};
      }
    }
    return places;
  }();
  return table.name.empty() ? WrittenOptionTable() : kPlaces.at(table.name);
}

}  // namespace

Options read_options(const schema::Operator& stored, const Opcode& opcode) {
  Options options = opcode.initial_options();
  const WrittenOptionTable place = place_of(options.table());
  const uint8_t tag = place.in_second_union ? std::to_underlying(stored.builtin_options_2_type())
                                            : std::to_underlying(stored.builtin_options_type());
  const void* table = place.in_second_union ? stored.builtin_options_2() : stored.builtin_options();
  if (!table || tag != place.tag) return options;
  for (const OptionField& field : options.table().fields) {
    options.set(field.name, read_field(*static_cast<const flatbuffers::Table*>(table), *field.layout));
  }
  return options;
}

WrittenOptionTable write_options(flatbuffers::FlatBufferBuilder& builder, const Options& options) {
  WrittenOptionTable written = place_of(options.table());
  if (written.tag == 0) return written;
  const std::vector<OptionField>& fields = options.table().fields;
  std::vector<flatbuffers::Offset<void>> outside;
  for (size_t i = 0; i < fields.size(); ++i)
    outside.emplace_back(write_outside_table(builder, *fields[i].layout, options.values()[i]));

  const flatbuffers::uoffset_t start = builder.StartTable();
  for (size_t i = 0; i < fields.size(); ++i) {
    const reflection::Field& field = *fields[i].layout;
    builder.AddOffset(field.offset(), outside[i]);
    dispatch_scalar(field.type()->base_type(), [&]<class T>() {
      const auto* scalar = std::get_if<Wide<T>>(&options.values()[i]);
      if (!scalar) return;
      require(!std::is_integral_v<T> || static_cast<T>(*scalar) == *scalar,
              "{} is too large for the option {}", *scalar, fields[i].name);
      builder.AddElement<T>(field.offset(), static_cast<T>(*scalar), default_of<T>(field));
    });
  }
  written.table = builder.EndTable(start);
  return written;
}

}  // namespace circlet
