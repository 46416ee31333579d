#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "schema/enums.h"
#include "support/error.h"

namespace circlet {

using Element = schema::TensorType;

// "float32", "int8"...
const std::string& name_of(Element element);
std::optional<Element> element_named(std::string_view name);

// 0 where elements have no fixed size: strings, handles, GGML blocks.
int bits_of(Element element);
bool is_float(Element element);
bool is_integer(Element element);

struct CodeRange {
  int64_t min;
  int64_t max;
};

// All the values of an integer type: −128..127 for int8.
CodeRange code_range(Element element);

template <class T>
constexpr Element element_of() {
  if constexpr (std::is_same_v<T, float>) return Element::FLOAT32;
  if constexpr (std::is_same_v<T, double>) return Element::FLOAT64;
  if constexpr (std::is_same_v<T, bool>) return Element::BOOL;
  if constexpr (std::is_same_v<T, int8_t>) return Element::INT8;
  if constexpr (std::is_same_v<T, uint8_t>) return Element::UINT8;
  if constexpr (std::is_same_v<T, int16_t>) return Element::INT16;
  if constexpr (std::is_same_v<T, uint16_t>) return Element::UINT16;
  if constexpr (std::is_same_v<T, int32_t>) return Element::INT32;
  if constexpr (std::is_same_v<T, uint32_t>) return Element::UINT32;
  if constexpr (std::is_same_v<T, int64_t>) return Element::INT64;
  if constexpr (std::is_same_v<T, uint64_t>) return Element::UINT64;
}

// Calls body<T>() for the listed T that stores `element`, and fails if there is none:
//   dispatch<float, int32_t>(element, [&]<class T>() { ... })
template <class T, class... Others>
decltype(auto) dispatch(Element element, const auto& body) {
  if (element == element_of<T>()) return body.template operator()<T>();
  if constexpr (sizeof...(Others) > 0) {
    return dispatch<Others...>(element, body);
  } else {
    fail("{} is not supported here", name_of(element));
  }
}

}  // namespace circlet
