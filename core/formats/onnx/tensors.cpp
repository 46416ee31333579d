#include "formats/onnx/tensors.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "support/limits.h"
#include "support/text.h"

namespace circlet {
namespace onnx {
namespace {

constexpr int64_t kRereadLimit = 1 << 30;

// In the order of TensorProto.DataType.
constexpr std::string_view kTypeNames[]{
    "undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
    "int32",          "int64",      "string",         "bool",       "float16",   "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
    "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"};

// A path that stays inside the model's folder on every system, and as a URL.
std::string location_of(const TensorProto& proto) {
  const auto entry = proto.external_data.find("location");
  require(entry != proto.external_data.end() && !entry->second.empty(),
          "the tensor {} has external data, but names no file", quote(proto.name));
  std::string path(entry->second);
  std::ranges::replace(path, '\\', '/');
  bool stays_inside =
      !path.starts_with('/') && std::ranges::none_of(path, [](uint8_t c) { return c < ' ' || c == ':'; });
  std::vector<std::string_view> parts;
  for (const auto letters : std::views::split(path, '/')) {
    const std::string_view part(letters);
    if (part.empty() || part == ".") continue;
    // Windows drops spaces and dots that end a name, and a URL may spell a dot as %2e.
    stays_inside &= part.find_first_not_of(". ") != part.npos && !lower_case(part).contains("%2e");
    parts.push_back(part);
  }
  require(stays_inside && !parts.empty(),
          "the data of the tensor {} is said to be in {}, which is not inside the model's folder",
          quote(proto.name), quote(entry->second));
  return join(parts, "/");
}

uint64_t number_in(const TensorProto& proto, std::string_view key, uint64_t otherwise) {
  const auto entry = proto.external_data.find(key);
  if (entry == proto.external_data.end()) return otherwise;
  const std::string digits(entry->second);
  const char* const end = digits.data() + digits.size();
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  require(error == std::errc() && stop == end, "the {} of its external data is {}", key,
          quote(entry->second));
  return number;
}

class LocationSearch {
 public:
  std::set<std::string> found;

  void search_graph(const GraphProto& graph, int depth) {
    require(depth <= limits::kSubgraphNesting, "subgraphs are nested past the limit of {}",
            limits::kSubgraphNesting);
    for (const Message tensor : graph.initializers) note(TensorProto(tensor));
    search_nodes(graph.nodes, depth);
  }

  void search_nodes(const std::vector<Message>& nodes, int depth) {
    for (const Message message : nodes) {
      const NodeProto node(message);
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.tensor) note(TensorProto(*attribute.tensor));
        if (attribute.graph) search_graph(GraphProto(*attribute.graph), depth + 1);
      }
    }
  }

 private:
  void note(const TensorProto& tensor) {
    if (tensor.is_external) found.insert(location_of(tensor));
  }
};

}  // namespace

Element element_for(int64_t data_type) {
  require(data_type >= 0 && data_type < std::ssize(kTypeNames), "the element type {} is unknown", data_type);
  const std::optional<Element> element = element_named(kTypeNames[data_type]);
  // The kernels compute integers in int64, which cannot hold all of uint64.
  require(element && element != Element::UINT64 &&
              (is_float(*element) || is_integer(*element) || element == Element::BOOL),
          "the type {} is not supported", kTypeNames[data_type]);
  return *element;
}

Bytes TensorReader::external_bytes(const TensorProto& proto, size_t size) {
  const std::string location = location_of(proto);
  if (!external_files_.contains(location)) {
    const std::optional<Bytes> file =
        settings_.external_data ? settings_.external_data(location) : std::nullopt;
    require(file.has_value(), "its data is in {}, which is missing; put that file beside the model",
            quote(location));
    external_files_[location] = *file;
    unread_bytes_ += file->size();
  }
  const Bytes& file = external_files_[location];
  const uint64_t offset = number_in(proto, "offset", 0), length = number_in(proto, "length", size);
  require(offset <= file.size() && length <= file.size() - offset,
          "its data runs past the end of {}; download that file again", quote(location));
  return file.slice(offset, length);
}

Tensor TensorReader::read(const TensorProto& proto) {
  Tensor tensor{{element_for(proto.data_type), Shape::of(proto.dims)}};
  const size_t size = tensor.type.byte_size();
  const int element_bytes = std::max(1, bits_of(tensor.type.element) / 8);
  if (proto.is_external) {
    tensor.data = external_bytes(proto, size);
  } else if (proto.raw_data) {
    tensor.data = file_.slice(proto.raw_data->data() - file_.text().data(), proto.raw_data->size());
  } else {
    tensor.data = Bytes(proto.listed_data(element_bytes));
  }
  tensor.checked();
  unread_bytes_ -= proto.is_external || proto.raw_data ? size : size / element_bytes;
  require(unread_bytes_ >= -kRereadLimit, "tensors repeat more than the limit of {} MiB of the file",
          kRereadLimit >> 20);
  // Kernels read elements in place. A small copy lets go of a file whose weights are all rearranged.
  if (size < 4096 || reinterpret_cast<uintptr_t>(tensor.data.data()) % element_bytes != 0)
    tensor.data = Bytes::copy_of(tensor.data.span());
  if (tensor.type.element == Element::BOOL) {
    require(std::ranges::all_of(tensor.data.span(), [](uint8_t flag) { return flag <= 1; }),
            "a bool is neither 0 nor 1");
  }
  return tensor;
}

}  // namespace onnx

std::vector<std::string> external_data_locations(const Bytes& file) {
  const onnx::ModelProto model(file.text());
  onnx::LocationSearch search;
  search.search_graph(onnx::GraphProto(model.graph), 0);
  for (const onnx::Message function : model.functions)
    search.search_nodes(onnx::FunctionProto(function).nodes, 0);
  return {search.found.begin(), search.found.end()};
}

}  // namespace circlet
