#include "support/text.h"

#include <flatbuffers/util.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace circlet {

std::string quote(std::string_view text) {
  const std::string terminated(text);
  std::string quoted = "\"";
  for (const char* at = terminated.data(); at < terminated.data() + terminated.size();) {
    const char* next = at;
    const int code = flatbuffers::FromUTF8(&next);  // -1 if malformed
    if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
      quoted += formatted("\\x{:02x}", static_cast<uint8_t>(*at++));
      continue;
    }
    if (code == '"' || code == '\\') quoted += '\\';
    quoted.append(std::exchange(at, next), next);
  }
  return quoted + '"';
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

}  // namespace circlet
