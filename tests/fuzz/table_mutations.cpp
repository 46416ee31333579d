#include <flatbuffers/reflection.h>

#include "fuzz/mutations.h"
#include "schema/model_bfbs_generated.h"

namespace circlet {
namespace {

using flatbuffers::Table;

// A number in the file. Only lowering a list's length, or zeroing a field's offset, keeps the file valid.
struct Place {
  enum class Kind : uint8_t { kNumber, kLength, kFieldOffset };

  const uint8_t* address;
  size_t bytes;
  Kind kind = Kind::kNumber;
};

class Walk {
 public:
  explicit Walk(Random& random) : random_(random) {}

  std::vector<Place> places_in(const uint8_t* file) {
    visit(*schema_.root_table(), *flatbuffers::GetAnyRoot(file));
    return std::move(places_);
  }

 private:
  void visit(const reflection::Object& object, const Table& table) {
    for (const reflection::Field* field : *object.fields()) {
      if (!table.CheckField(field->offset())) continue;
      const reflection::BaseType type = field->type()->base_type();
      if (random_.chance(0.2))
        places_.push_back({table.GetVTable() + field->offset(), 2, Place::Kind::kFieldOffset});
      if (type == reflection::Obj) {
        visit(object_of(*field), *flatbuffers::GetFieldT(table, *field));
      } else if (type == reflection::Vector) {
        visit_list(*field, *flatbuffers::GetFieldAnyV(table, *field));
      } else if (flatbuffers::IsScalar(type) && type != reflection::UType) {
        places_.push_back({table.GetAddressOf(field->offset()), flatbuffers::GetTypeSize(type)});
      }
    }
  }

  void visit_list(const reflection::Field& field, const flatbuffers::VectorOfAny& list) {
    if (list.size() == 0) return;
    places_.push_back({reinterpret_cast<const uint8_t*>(&list), 4, Place::Kind::kLength});
    const size_t bytes = flatbuffers::GetTypeSize(field.type()->element());
    if (field.type()->element() != reflection::Obj) {
      places_.push_back({list.Data() + bytes * random_.integer(0, list.size() - 1), bytes});
      return;
    }
    for (size_t i = 0; i < list.size(); ++i) {
      visit(object_of(field), *flatbuffers::GetAnyVectorElemPointer<const Table>(&list, i));
    }
  }

  const reflection::Object& object_of(const reflection::Field& field) const {
    return *schema_.objects()->Get(field.type()->index());
  }

  const reflection::Schema& schema_ = *reflection::GetSchema(schema::ModelBinarySchema::data());
  Random& random_;
  std::vector<Place> places_;
};

}  // namespace

void mutate_tables(std::span<uint8_t> file, Random& random) {
  const Place place = random.pick(Walk(random).places_in(file.data()));
  int64_t number = 0;
  std::memcpy(&number, place.address, place.bytes);
  number = place.kind == Place::Kind::kNumber   ? troublesome_integer(number, random)
           : place.kind == Place::Kind::kLength ? random.integer(0, number - 1)
                                                : 0;
  std::memcpy(&file[place.address - file.data()], &number, place.bytes);
}

}  // namespace circlet
