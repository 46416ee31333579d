#include "quantize/channel_gains.h"

#include <cmath>
#include <cstring>

namespace circlet {
namespace {

// A version byte; then for each tensor a Header and one byte a channel.
constexpr std::string_view kMetadataName = "circlet_channel_gains";
constexpr char kGainsVersion = 1;

struct Header {
  uint32_t name_hash;
  uint32_t channels;
};

uint32_t hash_of(const std::string& name) { return static_cast<uint32_t>(Bytes::copy_of(name).hash()); }

}  // namespace

float ChannelGains::gain(uint8_t steps) { return std::exp2(static_cast<float>(steps) / kStepsPerOctave); }

ChannelGains::ChannelGains(const Module& module) {
  const auto found = std::ranges::find(module.metadata, kMetadataName, &Metadata::name);
  if (found == module.metadata.end() || !found->data.text().starts_with(kGainsVersion)) return;
  for (std::string_view rest = found->data.text().substr(1); rest.size() >= sizeof(Header);) {
    Header header{};
    std::memcpy(&header, rest.data(), sizeof header);
    const std::string_view steps = rest.substr(sizeof header, header.channels);
    if (steps.size() == header.channels) steps_[header.name_hash].assign(steps.begin(), steps.end());
    rest.remove_prefix(sizeof header + steps.size());
  }
}

std::vector<float> ChannelGains::of(const std::string& tensor) const {
  std::vector<float> gains;
  const auto found = steps_.find(hash_of(tensor));
  if (found != steps_.end()) std::ranges::transform(found->second, std::back_inserter(gains), gain);
  return gains;
}

void ChannelGains::raise(const std::string& tensor, std::span<const uint8_t> steps) {
  std::vector<uint8_t>& total = steps_[hash_of(tensor)];
  total.resize(steps.size());
  std::ranges::transform(total, steps, total.begin(), std::plus<uint8_t>());
}

void ChannelGains::store(Module& module) const {
  std::string bytes(1, kGainsVersion);
  for (const auto& [name_hash, steps] : steps_) {
    const Header header{name_hash, static_cast<uint32_t>(steps.size())};
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(steps.begin(), steps.end());
  }
  std::erase_if(module.metadata, [](const Metadata& entry) { return entry.name == kMetadataName; });
  module.metadata.push_back({std::string(kMetadataName), Bytes::copy_of(bytes)});
}

}  // namespace circlet
