// A table is a count and its entries, in little-endian uint32. An entry is a key, a length, and as many
// items: the bytes of a source's name with its NUL, or the source ids of an operator.
#include "passes/profile.h"

#include <algorithm>
#include <cstring>

#include "support/limits.h"

namespace circlet {
namespace {

constexpr std::string_view kSources = "ONE_source_table";
constexpr std::string_view kOperators = "ONE_op_table";

using Table = std::map<uint32_t, Bytes>;

Table read_table(const Module& module, std::string_view name, size_t item_size) {
  const auto found = std::ranges::find(module.metadata, name, &Metadata::name);
  if (found == module.metadata.end()) return {};
  uint64_t offset = 0;
  const auto take = [&](uint64_t size) {
    return found->data.slice(std::exchange(offset, offset + size), size);
  };
  const auto word = [&] {
    uint32_t value = 0;
    std::memcpy(&value, take(4).data(), 4);
    return value;
  };
  Table table;
  for (uint32_t left = word(); left > 0; --left) {
    const uint32_t key = word();
    require(key < limits::kOperators, "the key {} is too large", key);
    table[key] = take(uint64_t{word()} * item_size);
  }
  return table;
}

void write_table(Module& module, std::string_view name, size_t item_size, const Table& table) {
  std::vector<Bytes> pieces{Bytes(std::vector{static_cast<uint32_t>(table.size())})};
  for (const auto& [key, items] : table) {
    pieces.emplace_back(std::vector{key, static_cast<uint32_t>(items.size() / item_size)});
    pieces.push_back(items);
  }
  std::erase_if(module.metadata, [&](const Metadata& old) { return old.name == name; });
  module.metadata.push_back({std::string(name), concatenate(pieces)});
}

// The tables have no place for a subgraph's number, so they tell of the main graph.
void write_tables(Transformation& pass, Graph& graph) {
  if (&graph != &pass.module.main()) return;
  Table sources;
  for (const std::string& name : pass.module.sources) {
    sources.emplace(sources.size(),
                    Bytes::copy_of(std::string_view(name.c_str(), std::strlen(name.c_str()) + 1)));
  }
  Table operators;
  for (const Node& node : graph.nodes()) operators.emplace(operators.size(), Bytes(node.origins));
  write_table(pass.module, kSources, 1, sources);
  write_table(pass.module, kOperators, 4, operators);
}

void adopt(Module& module, const Table& sources, const Table& operators) {
  if (sources.empty() || operators.empty()) return;
  std::vector<std::vector<int>> origins(module.operator_count());
  for (const auto& [position, ids] : operators) {
    require(position < module.main().nodes().size(), "operator {} does not exist", position);
    std::vector<int>& own = origins[position];
    own.resize(ids.size() / 4);
    std::ranges::copy(ids.span(), reinterpret_cast<uint8_t*>(own.data()));
    std::ranges::sort(own);
    for (const int id : own) require(sources.contains(id), "source {} does not exist", id);
  }
  module.sources.assign(sources.rbegin()->first + 1, "");
  for (const auto& [id, name] : sources) module.sources[id] = name.text().substr(0, name.text().find('\0'));
  auto next = origins.begin();
  for (Graph& graph : module.graphs) {
    for (Node& node : graph.nodes()) node.origins = std::move(*next++);
  }
}

}  // namespace

const Pass kGenerateProfileData{
    .name = "generate_profile_data",
    .summary = "Writes ONE's tables of the source operators that each operator came from.",
    .transform = write_tables,
    .phase = Phase::kDescribe};

void adopt_profile_tables(Module& module) {
  try {
    adopt(module, read_table(module, kSources, 1), read_table(module, kOperators, 4));
  } catch (const Error& error) {
    module.warnings.push_back(
        formatted("the model's profile tables are faulty and were replaced: {}", error.what()));
  }
}

}  // namespace circlet
