#include "ir/element.h"

#include <array>

#include "support/text.h"

namespace circlet {

// Remembered, since checks in inner loops pass it for their messages.
const std::string& name_of(Element element) {
  thread_local std::array<std::string, 256> names;
  std::string& name = names[static_cast<uint8_t>(element)];
  if (name.empty()) name = lower_case(schema::EnumNameTensorType(element));
  return name;
}

std::optional<Element> element_named(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const Element element : schema::EnumValuesTensorType()) {
    if (name_of(element) == lower) return element;
  }
  return std::nullopt;
}

int bits_of(Element element) {
  using enum schema::TensorType;
  switch (element) {
    case INT4:
    case UINT4:
    case MXFP4:
      return 4;
    case BOOL:
    case INT8:
    case UINT8:
    case MXINT8:
      return 8;
    case FLOAT16:
    case BFLOAT16:
    case INT16:
    case UINT16:
      return 16;
    case FLOAT32:
    case INT32:
    case UINT32:
      return 32;
    case FLOAT64:
    case INT64:
    case UINT64:
    case COMPLEX64:
      return 64;
    case COMPLEX128:
      return 128;
    default:
      return 0;
  }
}

bool is_float(Element element) {
  using enum schema::TensorType;
  return element == FLOAT32 || element == FLOAT16 || element == BFLOAT16 || element == FLOAT64;
}

namespace {

bool is_unsigned(Element element) {
  using enum schema::TensorType;
  return element == UINT4 || element == UINT8 || element == UINT16 || element == UINT32 || element == UINT64;
}

}  // namespace

bool is_integer(Element element) {
  using enum schema::TensorType;
  return is_unsigned(element) || element == INT4 || element == INT8 || element == INT16 || element == INT32 ||
         element == INT64;
}

CodeRange code_range(Element element) {
  if (element == Element::BOOL) return {0, 1};
  require(is_integer(element), "{} is not an integer type", name_of(element));
  const int64_t signed_max = INT64_MAX >> (64 - bits_of(element));
  if (!is_unsigned(element)) return {-signed_max - 1, signed_max};
  return {0, element == Element::UINT64 ? signed_max : 2 * signed_max + 1};
}

}  // namespace circlet
