#pragma once

#include <format>
#include <stdexcept>
#include <string>

namespace circlet {

// Bad input or a failed check. The message says where, what, and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string formatted_args(std::string_view pattern, std::format_args args);

template <class T>
concept NumberOrText = std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>;

// std::format, compiled once rather than in every file that calls it.
template <NumberOrText... Args>
std::string formatted(std::format_string<const Args&...> pattern, const Args&... args) {
  return formatted_args(pattern.get(), std::make_format_args(args...));
}

[[noreturn]] void fail_args(std::string_view pattern, std::format_args args);

template <NumberOrText... Args>
[[noreturn]] void fail(std::format_string<const Args&...> pattern, const Args&... args) {
  fail_args(pattern.get(), std::make_format_args(args...));
}

template <NumberOrText... Args>
void require(bool condition, std::format_string<const Args&...> pattern, const Args&... args) {
  if (!condition) fail(pattern, args...);
}

// Calls `work`, and puts "<place()>: " before the message of any Error that it throws.
decltype(auto) in_context(const auto& place, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", place(), error.what());
  }
}

}  // namespace circlet
