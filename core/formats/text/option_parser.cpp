#include "formats/text/option_parser.h"

#include <flatbuffers/flexbuffers.h>
#include <flatbuffers/reflection_generated.h>

#include "support/text.h"

namespace circlet {
namespace {

int64_t integer_or_name(const OptionField& field, const Literal& literal, Scanner& scanner) {
  if (!field.enumeration || literal.kind != Literal::Kind::kWord) return scanner.integer(literal);
  const auto name = [](const reflection::EnumVal* value) { return value->name()->str(); };
  for (const reflection::EnumVal* value : *field.enumeration->values()) {
    if (lower_case(name(value)) == lower_case(literal.text)) return value->value();
  }
  scanner.fail_expecting("one of " + join(*field.enumeration->values(), ", ", name), literal);
}

Option option_value(const OptionField& field, const Literal& literal, Scanner& scanner) {
  switch (field.kind) {
    case OptionField::Kind::kReal:
      return static_cast<float>(scanner.real(literal));
    case OptionField::Kind::kText:
      return scanner.bytes(literal);
    case OptionField::Kind::kReals:
      return scanner.reals(literal);
    case OptionField::Kind::kIntegers: {
      if (literal.kind != Literal::Kind::kList) scanner.fail_expecting("a list", literal);
      std::vector<int64_t> values;
      for (const Literal& item : literal.items) values.push_back(integer_or_name(field, item, scanner));
      return values;
    }
    default:
      return integer_or_name(field, literal, scanner);
  }
}

Bytes flexbuffer_map(const WrittenOptions& options, Scanner& scanner) {
  flexbuffers::Builder map;
  const size_t start = map.StartMap();
  for (const auto& [key, value] : options) {
    map.Key(key.text.c_str());
    if (value.kind == Literal::Kind::kList) {
      map.TypedVector([&] {
        for (const int64_t item : scanner.integers(value)) map.Int(item);
      });
    } else if (value.kind == Literal::Kind::kNumber) {
      value.text.contains('.') ? map.Float(static_cast<float>(scanner.real(value)))
                               : map.Int(scanner.integer(value));
    } else if (value.kind == Literal::Kind::kWord && (value.text == "true" || value.text == "false")) {
      map.Bool(value.text == "true");
    } else {
      map.String(value.text);
    }
  }
  map.EndMap(start);
  map.Finish();
  return Bytes(map.GetBuffer());
}

}  // namespace

void set_options(Operation& operation, const WrittenOptions& options, Scanner& scanner) {
  if (operation.opcode.custom_name().empty()) {
    for (const auto& [key, value] : options) {
      scanner.blame(key);
      const OptionField& field = operation.options.field(lower_case(key.text));
      operation.options.set(field.name, option_value(field, value, scanner));
    }
  } else if (!options.empty()) {
    operation.custom_options = flexbuffer_map(options, scanner);
  }
}

}  // namespace circlet
