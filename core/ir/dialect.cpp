#include "ir/dialect.h"

#include <flatbuffers/reflection_generated.h>

#include <algorithm>
#include <unordered_map>

#include "schema/model_bfbs_generated.h"
#include "support/text.h"

namespace circlet {
namespace {

// Of every dialect, by name in lower case.
std::unordered_map<std::string, std::pair<const Dialect*, int>>& codes_by_name() {
  static std::unordered_map<std::string, std::pair<const Dialect*, int>> codes;
  return codes;
}

const char* attribute_of(const auto& declaration, const char* name) {
  const auto* attribute = declaration.attributes() ? declaration.attributes()->LookupByKey(name) : nullptr;
  return attribute ? attribute->value()->c_str() : nullptr;
}

OptionField::Kind kind_of(const reflection::Type& type) {
  using enum OptionField::Kind;
  switch (type.base_type()) {
    case reflection::Bool:
      return kBool;
    case reflection::Float:
      return kReal;
    case reflection::String:
      return kText;
    case reflection::Vector:
      return type.element() == reflection::Float ? kReals : kIntegers;
    default:
      return kInteger;
  }
}

OptionField describe_field(const reflection::Schema& schema, const reflection::Field& field) {
  using enum OptionField::Kind;
  const OptionField::Kind kind = kind_of(*field.type());
  const char* usual = attribute_of(field, "usual");
  Option initial;
  if (kind == kBool || kind == kInteger)
    initial = usual ? int64_t{std::stoi(usual)} : field.default_integer();
  if (kind == kReal) initial = static_cast<float>(usual ? std::stod(usual) : field.default_real());
  const int enumeration = field.type()->index();
  return {field.name()->string_view(),
          kind,
          initial,
          attribute_of(field, "subgraph") != nullptr,
          enumeration >= 0 ? schema.enums()->Get(enumeration) : nullptr,
          &field};
}

OptionTable describe_table(const reflection::Schema& schema, const reflection::Object& object,
                           std::string_view name) {
  OptionTable table{name};
  for (const reflection::Field* field : *object.fields()) {
    if (!field->deprecated()) table.fields.push_back(describe_field(schema, *field));
  }
  std::ranges::sort(table.fields, {}, [](const OptionField& field) { return field.layout->id(); });
  return table;
}

}  // namespace

Dialect::Dialect(std::string prefix, const uint8_t* binary_schema, const char* codes)
    : schema_(*reflection::GetSchema(binary_schema)) {
  for (const reflection::Object* object : *schema_.objects()) {
    const std::string_view qualified = object->name()->string_view();
    const std::string_view name = qualified.substr(qualified.rfind('.') + 1);
    if (name.ends_with("Options")) tables_[name] = describe_table(schema_, *object, name);
  }
  for (const reflection::EnumVal* value : *schema_.enums()->LookupByKey(codes)->values()) {
    const auto code = static_cast<int>(value->value());
    const char* table = attribute_of(*value, "options");
    operators_[code] = {prefix + value->name()->str(), table ? Options(table_named(table)) : Options()};
    codes_by_name()[lower_case(operators_[code].name)] = {this, code};
  }
}

const OptionTable& Dialect::table_named(std::string_view name) const {
  require(tables_.contains(name), "there is no options table {}", quote(name));
  return tables_.at(name);
}

const Dialect& schema::dialect_of(BuiltinOperator /*code*/) {
  static const Dialect circle("", ModelBinarySchema::data(), "circlet.schema.BuiltinOperator");
  return circle;
}

Opcode::Opcode(const Dialect& dialect, int code) : dialect_(&dialect), code_(code) {
  const auto found = dialect.operators_.find(code);
  require(found != dialect.operators_.end(),
          "operator code {} is unknown; Circlet reads Circle up to 0.10 and TFLite up to 2.19", code);
  entry_ = &found->second;
}

Opcode Opcode::custom(std::string name) {
  Opcode opcode(Code::CUSTOM);
  opcode.custom_name_ = std::move(name);
  return opcode;
}

std::optional<Opcode> Opcode::named(std::string_view name) {
  dialect_of(Code::CUSTOM);  // Makes Circle's names known.
  const auto found = codes_by_name().find(lower_case(name));
  if (found == codes_by_name().end()) return std::nullopt;
  return Opcode(*found->second.first, found->second.second);
}

bool Opcode::is_circle() const { return dialect_ == &dialect_of(Code::CUSTOM); }

std::string Opcode::name() const {
  if (custom_name_.empty()) return entry_->name;
  const std::string quoted = quote(custom_name_);
  return formatted("CUSTOM({})", quoted.substr(1, quoted.size() - 2));
}

}  // namespace circlet
