#include "conformance/hdf5.h"

#include <cstring>
#include <map>

namespace circlet {
namespace {

constexpr uint64_t kRootHeaderField = 64;
enum Message : uint8_t { kLayout = 0x08, kContinuation = 0x10, kSymbolTable = 0x11 };

// Objects are known by the addresses of their headers.
struct Hdf5 {
  const Bytes& file;

  uint64_t number(uint64_t address, int size = 8) const {
    uint64_t value = 0;
    std::memcpy(&value, file.slice(address, size).data(), size);
    return value;
  }

  uint64_t message(uint64_t object, Message wanted) const {
    std::vector<std::pair<uint64_t, uint64_t>> blocks{{object + 16, number(object + 8, 4)}};
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto [start, size] = blocks[i];
      for (uint64_t at = start; at < start + size; at += 8 + number(at + 2, 2)) {
        if (number(at, 2) == wanted) return at + 8;
        if (number(at, 2) == kContinuation) blocks.emplace_back(number(at + 8), number(at + 16));
      }
    }
    fail("the HDF5 object at {} lacks a message", object);
  }

  std::map<std::string, uint64_t> children(uint64_t group) const {
    const uint64_t table = message(group, kSymbolTable), names = number(number(table + 8) + 24);
    std::map<std::string, uint64_t> found;
    std::vector<uint64_t> nodes{number(table)};
    for (size_t i = 0; i < nodes.size(); ++i) {
      const uint64_t node = nodes[i];
      for (uint64_t k = 0; k < number(node + 6, 2); ++k) {
        if (file.slice(node, 4).text() == "TREE") {
          nodes.push_back(number(node + 32 + 16 * k));
        } else {
          found[file.text().data() + names + number(node + 8 + 40 * k)] = number(node + 16 + 40 * k);
        }
      }
    }
    return found;
  }

  Bytes data(uint64_t dataset) const {
    const uint64_t layout = message(dataset, kLayout);
    return Bytes::copy_of(file.slice(number(layout + 2), number(layout + 10)).span());
  }
};

}  // namespace

std::vector<std::vector<Tensor>> read_hdf5_samples(const Bytes& file, const Graph& graph) {
  const Hdf5 hdf5{file};
  const auto groups = hdf5.children(hdf5.children(hdf5.number(kRootHeaderField)).at("value"));
  std::vector<std::vector<Tensor>> samples(groups.size());
  for (const auto& [name, group] : groups) {
    std::vector<Tensor>& sample = samples.at(std::stoi(name));
    for (const Value* input : graph.inputs())
      sample.push_back({input->type, hdf5.data(hdf5.children(group).at(std::to_string(sample.size())))});
  }
  return samples;
}

}  // namespace circlet
