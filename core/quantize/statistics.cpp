#include "quantize/statistics.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr int64_t kStatisticsVersion = 1;
constexpr std::string_view kAnotherModel =
    "the statistics were recorded on another model, or with other optimisations; calibrate again";

class Fingerprint {
 public:
  uint64_t value() const { return state_; }

  void add(uint64_t word) { state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29); }

  void add(std::string_view bytes) {
    add(bytes.size());
    uint64_t word = 0;
    for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      add(word);
    }
    for (const uint8_t byte : bytes) add(byte);
  }

  void add(const Options& options) {
    for (const Option& option : options.values()) {
      if (const auto* integer = std::get_if<int64_t>(&option)) add(*integer);
      if (const auto* real = std::get_if<float>(&option)) add(std::bit_cast<uint32_t>(*real));
    }
  }

 private:
  uint64_t state_ = 1;
};

void append(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

void merge_tensor(TensorStatistics& tensor, const TensorStatistics& later) {
  require(tensor.channel_sum.size() == later.channel_sum.size(), "{}", kAnotherModel);
  append(tensor.min, later.min);
  append(tensor.max, later.max);
  for (size_t c = 0; c < tensor.channel_sum.size(); ++c) {
    tensor.channel_min[c] = std::min(tensor.channel_min[c], later.channel_min[c]);
    tensor.channel_max[c] = std::max(tensor.channel_max[c], later.channel_max[c]);
    tensor.channel_sum[c] += later.channel_sum[c];
  }
  tensor.histogram.merge(later.histogram);
}

// (1 − share)·first + share·second
Tensor blend(const Tensor& first, const Tensor& second, double share) {
  require(first.type == second.type, "{}", kAnotherModel);
  std::vector<float> blended = first.reals();
  const std::span<const float> others = second.values<float>();
  for (size_t i = 0; i < blended.size(); ++i)
    blended[i] += static_cast<float>(share * (others[i] - blended[i]));
  return Tensor::of(first.shape(), std::move(blended));
}

// Takes the arrays of a statistics file apart, checking their types and lengths.
class ArrayReader {
 public:
  explicit ArrayReader(NamedArrays arrays) : arrays_(std::move(arrays)) {}

  // The next `count` elements of an array.
  template <class T>
  std::vector<T> next(const std::string& name, int64_t count) {
    const auto found = arrays_.find(name);
    if (found == arrays_.end())
      fail("these are not statistics from `circlet calibrate`: {} is missing", quote(name));
    const std::span<const T> rest = found->second.values<T>().subspan(consumed_[name]);
    if (count < 0 || count > std::ssize(rest)) fail("the array {} is too short", quote(name));
    consumed_[name] += count;
    return {rest.begin(), rest.begin() + count};
  }

  NamedArrays unread() const {
    NamedArrays rest = arrays_;
    for (const auto& [name, count] : consumed_) rest.erase(name);
    return rest;
  }

 private:
  NamedArrays arrays_;
  std::map<std::string, size_t> consumed_;
};

}  // namespace

void Statistics::merge(const Statistics& later) {
  if (samples == 0 && tensors.empty()) {
    *this = later;
    return;
  }
  require(fingerprint == later.fingerprint &&
              std::ranges::equal(tensors | std::views::keys, later.tensors | std::views::keys),
          "{}", kAnotherModel);
  if (later.samples == 0) return;
  if (samples == 0) averages = later.averages;
  require(std::ranges::equal(averages | std::views::keys, later.averages | std::views::keys),
          "only some of the statistics have Hessians; calibrate all shards with the same options");
  samples = checked_int(int64_t{samples} + later.samples);
  for (auto& [name, tensor] : tensors) merge_tensor(tensor, later.tensors.at(name));
  for (auto& [name, average] : averages)
    average = blend(average, later.averages.at(name), 1.0 * later.samples / samples);
}

void Statistics::require_model(const Module& module) const {
  require(fingerprint == fingerprint_of(module), "{}", kAnotherModel);
}

// Our own arrays hold all tensors one after another, in the order of their names.
NamedArrays Statistics::to_arrays() const {
  NamedArrays arrays = averages;
  TensorStatistics joined;
  std::vector<int64_t> channels;
  std::vector<int64_t> histograms(tensors.size() * Histogram::kStoredSize);
  for (const auto& [name, tensor] : tensors) {
    arrays["min/" + name] = Tensor::list(tensor.min);
    arrays["max/" + name] = Tensor::list(tensor.max);
    append(joined.channel_min, tensor.channel_min);
    append(joined.channel_max, tensor.channel_max);
    append(joined.channel_sum, tensor.channel_sum);
    tensor.histogram.store(std::span(histograms)
                               .subspan(channels.size() * Histogram::kStoredSize)
                               .first<Histogram::kStoredSize>());
    channels.push_back(std::ssize(tensor.channel_sum));
  }
  arrays["version"] = Tensor::scalar(kStatisticsVersion);
  arrays["fingerprint"] = Tensor::scalar(static_cast<int64_t>(fingerprint));
  arrays["samples"] = Tensor::scalar(int64_t{samples});
  arrays["histograms"] =
      Tensor::of({checked_int(channels.size()), Histogram::kStoredSize}, std::move(histograms));
  arrays["channels"] = Tensor::list(std::move(channels));
  arrays["channel_min"] = Tensor::list(std::move(joined.channel_min));
  arrays["channel_max"] = Tensor::list(std::move(joined.channel_max));
  arrays["channel_sum"] = Tensor::list(std::move(joined.channel_sum));
  return arrays;
}

Statistics Statistics::from_arrays(const NamedArrays& arrays) {
  ArrayReader reader(arrays);
  const int64_t version = reader.next<int64_t>("version", 1)[0];
  require(version == kStatisticsVersion,
          "the statistics have version {}, but this Circlet reads {}; calibrate again", version,
          kStatisticsVersion);
  Statistics statistics;
  statistics.fingerprint = reader.next<int64_t>("fingerprint", 1)[0];
  statistics.samples = checked_int(reader.next<int64_t>("samples", 1)[0]);
  for (const std::string& key : arrays | std::views::keys) {
    if (!key.starts_with("min/")) continue;
    const std::string name = key.substr(4);
    const int64_t channels = reader.next<int64_t>("channels", 1)[0];
    const std::vector<int64_t> histogram = reader.next<int64_t>("histograms", Histogram::kStoredSize);
    statistics.tensors[name] = {reader.next<float>("min/" + name, statistics.samples),
                                reader.next<float>("max/" + name, statistics.samples),
                                reader.next<float>("channel_min", channels),
                                reader.next<float>("channel_max", channels),
                                reader.next<double>("channel_sum", channels),
                                Histogram(std::span(histogram).first<Histogram::kStoredSize>())};
  }
  statistics.averages = reader.unread();
  std::erase_if(statistics.averages, [](const auto& array) { return !array.first.contains('/'); });
  return statistics;
}

std::string statistics_key(int graph, const std::string& name) {
  return graph == 0 ? name : formatted("subgraph {}/{}", graph, name);
}

uint64_t fingerprint_of(const Module& module) {
  Fingerprint hash;
  for (const Graph& graph : module.graphs) {
    for (const Value* input : graph.inputs()) hash.add(input->name + to_string(input->type));
    for (const Node& node : graph.nodes()) {
      hash.add(node.opcode.name());
      hash.add(node.options);
      for (const Value* operand : node.operands()) {
        if (operand) hash.add(operand->data ? operand->data->text() : operand->name);
      }
      for (const Value* result : node.results()) hash.add(result->name);
    }
  }
  return hash.value();
}

}  // namespace circlet
