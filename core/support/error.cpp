// std::vformat would bring locales and tables that make up a seventh of the engine. So a replacement field
// goes to snprintf, and may be {[index][:[<>][+][0][width][.precision][type]]}, for a number or a string.
#include "support/error.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace circlet {
namespace {

template <class T>
std::string printed(std::string_view spec, std::string_view length, char usual_type, T value) {
  const bool has_type = !spec.empty() && spec.back() >= 'A';
  std::string pattern = spec.starts_with('<') ? "%-" : "%";
  spec.remove_prefix(spec.starts_with('<') || spec.starts_with('>') ? 1 : 0);
  pattern.append(spec.substr(0, spec.size() - (has_type ? 1 : 0))).append(length);
  pattern += has_type ? spec.back() : usual_type;
  std::string text(std::snprintf(nullptr, 0, pattern.c_str(), value), ' ');
  std::snprintf(text.data(), text.size() + 1, pattern.c_str(), value);
  return text;
}

// With the fewest digits that read back as the same number.
std::string shortest(float value) {
  char digits[64];
  return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
}

std::string shortest(double value) {
  for (const char* precision : {".15", ".16"}) {
    std::string text = printed(precision, "", 'g', value);
    if (std::strtod(text.c_str(), nullptr) == value) return text;
  }
  return printed(".17", "", 'g', value);
}

struct Field {
  std::string_view spec;

  std::string operator()(std::string_view text) const {
    return spec.empty() ? std::string(text) : printed(spec, "", 's', std::string(text).c_str());
  }
  std::string operator()(const char* text) const { return (*this)(std::string_view(text)); }
  std::string operator()(char letter) const { return {letter}; }
  std::string operator()(bool truth) const { return truth ? "true" : "false"; }

  template <class T>
  std::string operator()(T value) const {
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      return spec.empty() ? shortest(value) : printed(spec, "", 'g', double{value});
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(long long)) {
      if (spec.empty()) return std::to_string(value);
      return printed(spec, "ll", std::is_signed_v<T> ? 'd' : 'u', static_cast<long long>(value));
    } else {
      throw std::logic_error("only numbers and strings can be formatted");
    }
  }
};

}  // namespace

// The compiler has checked the pattern.
std::string formatted_args(std::string_view pattern, std::format_args args) {
  std::string text;
  size_t next = 0;
  for (size_t brace = 0; (brace = pattern.find_first_of("{}")) != std::string_view::npos;) {
    text += pattern.substr(0, brace);
    pattern.remove_prefix(brace);
    if (pattern[0] == pattern[1]) {
      text += pattern[0];
      pattern.remove_prefix(2);
      continue;
    }
    const std::string_view field = pattern.substr(1, pattern.find('}') - 1);
    size_t index = next++;
    std::from_chars(field.data(), field.data() + field.size(), index);
    const std::string_view spec = field.contains(':') ? field.substr(field.find(':') + 1) : "";
    text += std::visit_format_arg(Field{spec}, args.get(index));
    pattern.remove_prefix(field.size() + 2);
  }
  return text.append(pattern);
}

void fail_args(std::string_view pattern, std::format_args args) {
  throw Error(formatted_args(pattern, args));
}

}  // namespace circlet
