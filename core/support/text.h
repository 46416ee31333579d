#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "support/error.h"

namespace circlet {

// The items, each as `spell` gives it, with `separator` between them.
template <class Spell = std::identity>
std::string join(const auto& items, std::string_view separator = ", ", Spell spell = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += formatted("{}{}", before, std::invoke(spell, item));
    before = separator;
  }
  return text;
}

// In double quotes, with quotes, backslashes, control characters and bytes that are not UTF-8 escaped.
std::string quote(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace circlet
