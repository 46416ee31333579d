#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace reflection {
struct Enum;
struct Field;
}  // namespace reflection

namespace circlet {

// Bools and enums are integers. A list or string that a file leaves out is std::monostate.
using Option =
    std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>, std::vector<float>>;

struct OptionField {
  enum class Kind : uint8_t { kBool, kInteger, kReal, kText, kIntegers, kReals };

  std::string_view name;
  Kind kind;
  Option initial;  // What a new operator has.
  bool names_subgraphs;
  const reflection::Enum* enumeration;  // Null unless the integers have names.
  const reflection::Field* layout;      // How a file stores the field.
};

// One options table of a dialect's schema.
struct OptionTable {
  std::string_view name;
  std::vector<OptionField> fields;
};

// A field's name and a value for it: {"stride_w", 2}, {"padding", Padding::VALID}.
struct Setting {
  template <class T>
  Setting(std::string_view name, T value) : name(name) {
    if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
      this->value = static_cast<int64_t>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      this->value = static_cast<float>(value);
    } else if constexpr (std::is_base_of_v<std::vector<int>, T>) {
      this->value = std::vector<int64_t>(value.begin(), value.end());
    } else {
      this->value = std::move(value);
    }
  }

  std::string_view name;
  Option value;
};

// The options of one operator, by the schema's field names. Asking for a field that it lacks fails.
class Options {
 public:
  Options();
  explicit Options(const OptionTable& table);

  const OptionTable& table() const { return *table_; }
  // In the order of table().fields.
  const std::vector<Option>& values() const { return values_; }
  const OptionField& field(std::string_view name) const { return table_->fields[index_of(name)]; }
  // The table has the field, and it is not a list or string that was left out.
  bool has(std::string_view name) const;

  int integer(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(integer(name));
  }
  float real(std::string_view name) const;
  std::string text(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;

  Options& set(const Setting& setting);
  Options& set(std::string_view name, auto value) { return set({name, std::move(value)}); }

  // The subgraphs that these options name.
  std::vector<int64_t> subgraphs() const;
  void map_subgraphs(const std::function<int64_t(int64_t)>& map);

  bool operator==(const Options&) const = default;

 private:
  size_t index_of(std::string_view name) const;
  template <class T>
  T get(std::string_view name) const;

  const OptionTable* table_;
  std::vector<Option> values_;
};

// "RELU6", "true", "0.5", "[1, 2]": the value as people write it.
std::string to_string(const OptionField& field, const Option& value);

}  // namespace circlet
