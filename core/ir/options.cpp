#include "ir/options.h"

#include <flatbuffers/reflection_generated.h>

#include <algorithm>

#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace {

const OptionTable& no_options() {
  static const OptionTable table;
  return table;
}

bool suits(OptionField::Kind kind, const Option& value) {
  using enum OptionField::Kind;
  if (std::holds_alternative<int64_t>(value)) return kind == kBool || kind == kInteger;
  if (std::holds_alternative<float>(value)) return kind == kReal;
  if (std::holds_alternative<std::string>(value)) return kind == kText;
  if (std::holds_alternative<std::vector<int64_t>>(value)) return kind == kIntegers;
  if (std::holds_alternative<std::vector<float>>(value)) return kind == kReals;
  return kind == kText || kind == kIntegers || kind == kReals;
}

}  // namespace

Options::Options() : Options(no_options()) {}

Options::Options(const OptionTable& table) : table_(&table) {
  for (const OptionField& field : table.fields) values_.push_back(field.initial);
}

size_t Options::index_of(std::string_view name) const {
  const auto& fields = table_->fields;
  const auto field = std::ranges::find(fields, name, &OptionField::name);
  if (field == fields.end()) {
    fail("there is no option {}; this operator has {}", quote(name),
         fields.empty() ? "none" : join(fields, ", ", &OptionField::name));
  }
  return field - fields.begin();
}

bool Options::has(std::string_view name) const {
  return std::ranges::contains(table_->fields, name, &OptionField::name) &&
         !std::holds_alternative<std::monostate>(values_[index_of(name)]);
}

template <class T>
T Options::get(std::string_view name) const {
  const Option& value = values_[index_of(name)];
  if (std::holds_alternative<std::monostate>(value)) return {};
  require(std::holds_alternative<T>(value), "the option {} is of another kind", name);
  return std::get<T>(value);
}

int Options::integer(std::string_view name) const { return checked_int(get<int64_t>(name)); }
float Options::real(std::string_view name) const { return get<float>(name); }
std::string Options::text(std::string_view name) const { return get<std::string>(name); }
std::vector<int64_t> Options::integers(std::string_view name) const {
  return get<std::vector<int64_t>>(name);
}
std::vector<float> Options::reals(std::string_view name) const { return get<std::vector<float>>(name); }

Options& Options::set(const Setting& setting) {
  const size_t index = index_of(setting.name);
  require(suits(table_->fields[index].kind, setting.value), "the option {} is of another kind", setting.name);
  values_[index] = setting.value;
  return *this;
}

std::vector<int64_t> Options::subgraphs() const {
  std::vector<int64_t> indices;
  if (std::ranges::any_of(table_->fields, &OptionField::names_subgraphs)) {
    Options(*this).map_subgraphs([&](int64_t index) { return indices.emplace_back(index); });
  }
  return indices;
}

void Options::map_subgraphs(const std::function<int64_t(int64_t)>& map) {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (!table_->fields[i].names_subgraphs) continue;
    if (auto* index = std::get_if<int64_t>(&values_[i])) *index = map(*index);
    if (auto* indices = std::get_if<std::vector<int64_t>>(&values_[i])) {
      std::ranges::transform(*indices, indices->begin(), map);
    }
  }
}

std::string to_string(const OptionField& field, const Option& value) {
  const auto spell = [&](int64_t integer) -> std::string {
    if (field.kind == OptionField::Kind::kBool) return integer != 0 ? "true" : "false";
    const reflection::EnumVal* named =
        field.enumeration ? field.enumeration->values()->LookupByKey(integer) : nullptr;
    return named ? named->name()->str() : std::to_string(integer);
  };
  if (const auto* integer = std::get_if<int64_t>(&value)) return spell(*integer);
  if (const auto* real = std::get_if<float>(&value)) return formatted("{}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return quote(*text);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value))
    return "[" + join(*integers, ", ", spell) + "]";
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) return "[" + join(*reals) + "]";
  return "";
}

}  // namespace circlet
