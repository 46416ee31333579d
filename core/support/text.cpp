#include "support/text.h"

#include <flatbuffers/util.h>

#include <algorithm>
#include <cctype>

namespace circlet {

std::string quote(std::string_view text) {
  std::string quoted;
  flatbuffers::EscapeString(std::string(text).c_str(), text.size(), &quoted, /*allow_non_utf8=*/true,
                            /*natural_utf8=*/true);
  return quoted;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

}  // namespace circlet
