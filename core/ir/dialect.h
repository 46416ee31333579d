#pragma once

#include <map>
#include <optional>
#include <string>

#include "ir/options.h"
#include "schema/enums.h"

namespace reflection {
struct Schema;
}

namespace circlet {

using Code = schema::BuiltinOperator;
using Activation = schema::ActivationFunctionType;
using Padding = schema::Padding;

// A family of operators, described by a FlatBuffers schema: an enum of codes, whose `options`
// attributes name their tables. A dialect lives for ever, and constructing one makes it known.
class Dialect {
 public:
  // `prefix` starts the names of its operators; `codes` is the enum's qualified name.
  Dialect(std::string prefix, const uint8_t* binary_schema, const char* codes);
  Dialect(const Dialect&) = delete;

  const reflection::Schema& schema() const { return schema_; }
  // Fails if there is no such table.
  const OptionTable& table_named(std::string_view name) const;

 private:
  friend class Opcode;
  struct Entry {
    std::string name;
    Options options;
  };

  const reflection::Schema& schema_;
  std::map<std::string_view, OptionTable> tables_;
  std::map<int, Entry> operators_;
};

// Circle, which includes TFLite. Another dialect overloads this in the namespace of its enum.
namespace schema {
const Dialect& dialect_of(BuiltinOperator code);
}

// Names an operator: a dialect's code, or the name of a custom operator.
class Opcode {
 public:
  // Fails if the dialect has no such code.
  template <class Enum>
    requires std::is_enum_v<Enum>
  Opcode(Enum code) : Opcode(dialect_of(code), static_cast<int>(code)) {}
  static Opcode custom(std::string name);
  // The inverse of name(), in any letter case, for all but custom operators.
  static std::optional<Opcode> named(std::string_view name);

  // Code::CUSTOM for an operator of another dialect, too.
  Code code() const { return is_circle() ? static_cast<Code>(code_) : Code::CUSTOM; }
  bool is_circle() const;
  const std::string& custom_name() const { return custom_name_; }
  // "CONV_2D", "CUSTOM(Erf)", "canonical.Conv2D". Safe to print.
  std::string name() const;
  const Options& initial_options() const { return entry_->options; }

  bool operator==(const Opcode&) const = default;
  size_t hash() const { return std::hash<std::string>{}(custom_name_) + code_; }

 private:
  Opcode(const Dialect& dialect, int code);

  const Dialect* dialect_;
  const Dialect::Entry* entry_;
  int code_;
  std::string custom_name_;
};

}  // namespace circlet

template <>
struct std::hash<circlet::Opcode> {
  size_t operator()(const circlet::Opcode& opcode) const { return opcode.hash(); }
};
