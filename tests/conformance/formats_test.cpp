// Every shared file survives both round trips, and the schema has the facts of both formats.
#include <flatbuffers/reflection_generated.h>

#include "conformance/shared.h"
#include "formats/model_file.h"

namespace circlet {
namespace {

using nlohmann::json;

std::vector<std::filesystem::path> files_ending(std::string_view suffix) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(shared_path(""))) {
    if (entry.path().extension() == suffix) files.push_back(entry.path());
  }
  return files;
}

Module through(const Module& module, Format format) { return read_model(write_model(module, format)); }

TEST(RoundTrip, CircleThroughTextGivesTheSameBytes) {
  const std::vector<std::filesystem::path> files = files_ending(".circle");
  EXPECT_GE(files.size(), 600);
  for (const std::filesystem::path& file : files) {
    const Module module = read_model(read_file(file));
    EXPECT_TRUE(write_model(through(module, Format::kText), Format::kCircle) ==
                write_model(module, Format::kCircle))
        << file;
  }
}

TEST(RoundTrip, TfliteThroughCircleGivesTheSameBytes) {
  const std::vector<std::filesystem::path> files = files_ending(".tflite");
  EXPECT_GE(files.size(), 500);
  for (const std::filesystem::path& file : files) {
    const Module module = read_model(read_file(file));
    EXPECT_TRUE(write_model(through(module, Format::kCircle), Format::kTflite) ==
                write_model(module, Format::kTflite))
        << file;
  }
}

// Equal bytes would not show what reading loses. The trusted results do.
TEST(RoundTrip, KeepsTheResults) {
  for (const std::vector<SharedModel>& models : {corpus_models(), real_models()}) {
    for (const SharedModel& model : models) {
      if (!model.has_result()) continue;
      std::vector<Module> copies{through(through(model.circle(), Format::kText), Format::kCircle)};
      // ONE's converter put the outputs of these in another order.
      if (model.has_tflite() && !model.name.starts_with("SignatureDef_MultiOut"))
        copies.push_back(through(through(read_shared_model(model.folder + "/model.tflite"), Format::kCircle),
                                 Format::kTflite));
      for (const Module& copy : copies)
        EXPECT_TRUE(conforms(copy, run(copy, model.inputs()), model.outputs())) << model.name;
    }
  }
}

// The compiled schema, in the form of the reference files.
class SchemaFacts {
 public:
  SchemaFacts() {
    for (const reflection::Enum* enumeration : *schema_.enums()) {
      json values;
      for (const reflection::EnumVal* value : *enumeration->values())
        values[value->name()->str()] = value->value();
      if (enumeration->is_union()) {
        values.erase("NONE");
        facts["unions"][name_of(*enumeration)] = {{"tags", values}};
      } else {
        facts["enums"][name_of(*enumeration)] = {
            {"base", scalar_name(enumeration->underlying_type()->base_type())}, {"values", values}};
      }
    }
    for (const reflection::Object* table : *schema_.objects()) {
      json& fields = facts["tables"][name_of(*table)]["fields"] = json::array();
      for (const reflection::Field* field : *table->fields()) {
        if (field->type()->base_type() != reflection::UType) fields.push_back(describe_field(*field));
      }
      std::sort(fields.begin(), fields.end(),
                [](const json& a, const json& b) { return a["slot"] < b["slot"]; });
    }
  }

  json facts;

 private:
  static std::string name_of(const auto& declaration) {
    const std::string qualified = declaration.name()->str();
    return qualified.substr(qualified.rfind('.') + 1);
  }

  static std::string scalar_name(reflection::BaseType type) {
    std::string name = reflection::EnumNameBaseType(type);
    std::ranges::transform(name, name.begin(), tolower);
    return name;
  }

  std::string type_name(reflection::BaseType type, int index) const {
    if (index < 0) return scalar_name(type);
    return type == reflection::Obj ? name_of(*schema_.objects()->Get(index))
                                   : name_of(*schema_.enums()->Get(index));
  }

  json describe_field(const reflection::Field& field) const {
    const reflection::BaseType base = field.type()->base_type();
    const int index = field.type()->index();
    json described{{"slot", field.id()},
                   {"name", field.name()->str()},
                   {"type", base == reflection::Vector ? "[" + type_name(field.type()->element(), index) + "]"
                                                       : type_name(base, index)}};
    if (field.deprecated()) described["deprecated"] = true;
    if (base == reflection::Union) described["tag_slot"] = field.id() - 1;
    if (base == reflection::Bool) described["default"] = field.default_integer() != 0;
    if (base == reflection::Float) described["default"] = field.default_real();
    if (base >= reflection::Byte && base <= reflection::ULong) {
      described["default"] = field.default_integer();
      if (index >= 0)
        described["default"] =
            schema_.enums()->Get(index)->values()->LookupByKey(field.default_integer())->name()->str();
    }
    return described;
  }

  const reflection::Schema& schema_ = dialect_of(Code::CUSTOM).schema();
};

// The paths of the facts that a reference file and the schema do not share, with what the file has there.
std::map<std::string, json> differences_from(std::string_view reference) {
  const json file = read_shared_json(reference), ours = SchemaFacts().facts;
  const json theirs{{"enums", file["enums"]}, {"unions", file["unions"]}, {"tables", file["tables"]}};
  std::map<std::string, json> differences;
  for (const json& change : json::diff(ours, theirs)) {
    const std::string path = change["path"];
    // Neither is part of a compiled schema.
    if (path.ends_with("/align") || (path.ends_with("/deprecated") && !path.contains("/fields/"))) continue;
    differences[path] = change.value("value", json());
  }
  return differences;
}

TEST(Schema, IsThatOfCircle) {
  // Circlet needs a name for the one retired field, since TFLite uses its slot.
  EXPECT_EQ(json(differences_from("reference/circle-format.json")),
            json({{"/tables/SubGraph/fields/5/deprecated", true}}));
}

TEST(Schema, HoldsThatOfTfliteButForTheKnownDifferences) {
  std::map<std::string, json> differences = differences_from("reference/tflite-format.json");
  std::erase_if(differences, [](const auto& entry) { return entry.second.is_null(); });  // Circle's own.
  EXPECT_EQ(json(differences), json({{"/tables/BatchMatMulOptions/fields/0/name", "adj_x"},
                                     {"/tables/BatchMatMulOptions/fields/1/name", "adj_y"},
                                     {"/tables/SubGraph/fields/5/name", "debug_metadata_index"},
                                     {"/tables/SubGraph/fields/5/type", "int"},
                                     {"/tables/SubGraph/fields/5/default", -1},
                                     {"/unions/QuantizationDetails/tags/BlockwiseQuantization", 2}}));
}

}  // namespace
}  // namespace circlet
