#include "support/error.h"

namespace circlet {

std::string formatted_args(std::string_view pattern, std::format_args args) {
  return std::vformat(pattern, args);
}

void fail_args(std::string_view pattern, std::format_args args) { throw Error(formatted_args(pattern, args)); }

}  // namespace circlet
