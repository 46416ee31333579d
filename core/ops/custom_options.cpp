#include "ops/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include "support/checked.h"

namespace circlet {
namespace {

flexbuffers::Reference find(const std::vector<uint8_t>& bytes, const char* key) {
  return bytes.empty() ? flexbuffers::Reference() : flexbuffers::GetRoot(bytes).AsMap()[key];
}

flexbuffers::Reference get(const std::vector<uint8_t>& bytes, const char* key) {
  const flexbuffers::Reference value = find(bytes, key);
  require(!value.IsNull(), "its option '{}' is missing", key);
  return value;
}

}  // namespace

CustomOptions::CustomOptions(const Operation& operation)
    : bytes_(operation.custom_options.span().begin(), operation.custom_options.span().end()) {
  std::vector<uint8_t> visited;
  require(bytes_.empty() || (flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) &&
                             flexbuffers::GetRoot(bytes_).IsMap()),
          "its options are not a FlexBuffer map");
}

int CustomOptions::integer(const char* key, std::optional<int> fallback) const {
  if (fallback && find(bytes_, key).IsNull()) return *fallback;
  const flexbuffers::Reference value = get(bytes_, key);
  require(value.IsIntOrUint() || value.IsBool(), "its option '{}' is not an integer", key);
  return checked_int(value.AsInt64());
}

float CustomOptions::real(const char* key) const {
  const flexbuffers::Reference value = get(bytes_, key);
  require(value.IsNumeric(), "its option '{}' is not a number", key);
  return value.AsFloat();
}

std::string CustomOptions::text(const char* key) const { return get(bytes_, key).AsString().str(); }

std::vector<int> CustomOptions::integers(const char* key) const {
  std::vector<int> integers;
  const auto append = [&](const auto& list) {
    for (size_t i = 0; i < list.size(); ++i) {
      require(list[i].IsIntOrUint(), "its option '{}' is not a list of integers", key);
      integers.push_back(checked_int(list[i].AsInt64()));
    }
  };
  const flexbuffers::Reference value = get(bytes_, key);
  append(value.AsVector());
  append(value.AsTypedVector());
  append(value.AsFixedTypedVector());
  return integers;
}

}  // namespace circlet
