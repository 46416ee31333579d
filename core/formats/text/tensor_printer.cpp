#include <algorithm>
#include <cmath>

#include "formats/text/tensor_syntax.h"
#include "ir/verifier.h"
#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace {

// Longer data is written in hexadecimal, which is shorter and much faster.
constexpr int64_t kMostDecimals = 1024;

std::string print_list(const auto& items) { return "[" + join(items) + "]"; }

std::string print_one_or_list(const auto& items) {
  return items.size() == 1 ? join(items) : print_list(items);
}

std::string print_hex(const Bytes& bytes) {
  std::string text = "hex\"";
  text.reserve(2 * bytes.size() + 5);
  for (const uint8_t byte : bytes.span()) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text += '"';
}

std::string print_elided(const Bytes& bytes) { return formatted("elided({})", quote(digest_of(bytes))); }

// The elements in storage order; empty if decimals would not give back the same bytes.
std::optional<std::string> print_elements(const Tensor& flat) {
  const auto is_nan = [](double x) { return std::isnan(x); };
  const Type& type = flat.type;
  if (type.element == Element::STRING) {
    if (Tensor::from_strings(type.shape, flat.strings()) == flat) return join(flat.strings(), ", ", quote);
  } else if (type.element == Element::FLOAT64) {
    if (std::ranges::none_of(flat.values<double>(), is_nan)) return join(flat.values<double>());
  } else if (is_float(type.element)) {
    if (std::ranges::none_of(flat.reals(), is_nan)) return join(flat.reals());
  } else if (is_integer(type.element) || type.element == Element::BOOL) {
    const std::vector<int64_t> codes = flat.integers();
    const CodeRange range = code_range(type.element);
    const bool fit =
        std::ranges::all_of(codes, [&](int64_t code) { return code >= range.min && code <= range.max; });
    if (fit && Tensor::from_integers(type, codes) == flat) return join(codes);
  }
  return std::nullopt;
}

void add_quantization(const Quantization& quantization, int64_t max_elements,
                      std::vector<std::string>& attributes) {
  const auto add_list = [&](std::string_view key, const auto& items) {
    if (!items.empty()) attributes.push_back(formatted("{}={}", key, print_one_or_list(items)));
  };
  const auto add_table = [&](std::string_view key, const BlockGrid::Table& table) {
    attributes.push_back(formatted("{}={}: {} = {}", key, print_name(table.name),
                                   print_type(table.tensor.type, {}, max_elements),
                                   print_data(table.tensor, {}, max_elements)));
  };
  add_list("scale", quantization.scale);
  add_list("zero_point", quantization.zero_point);
  if (quantization.axis != 0) attributes.push_back(formatted("axis={}", quantization.axis));
  add_list("min", quantization.min);
  add_list("max", quantization.max);
  if (quantization.mx_axis) attributes.push_back(formatted("mx_axis={}", *quantization.mx_axis));
  if (quantization.custom) attributes.push_back("custom=" + print_hex(*quantization.custom));
  if (const auto& blocks = quantization.blocks) {
    attributes.push_back(formatted("block_size={}", blocks->size));
    add_table("block_scales", blocks->scales);
    if (blocks->zero_points) add_table("block_zero_points", *blocks->zero_points);
  }
}

void add_sparsity(const Sparsity& sparsity, std::vector<std::string>& attributes) {
  attributes.push_back("traversal_order=" + print_list(sparsity.traversal_order));
  if (!sparsity.block_map.empty()) attributes.push_back("block_map=" + print_list(sparsity.block_map));
  attributes.push_back(formatted("levels=[{}]", join(sparsity.levels, ", ", [](const Sparsity::Level& level) {
                                   return level.compressed ? formatted("[{}, {}]", print_list(level.segments),
                                                                       print_list(level.indices))
                                                           : std::to_string(level.dense_size);
                                 })));
}

}  // namespace

std::string digest_of(const Bytes& data) { return formatted("{:016x}", data.hash()); }

std::string print_name(std::string_view name) {
  return is_word(name) && name != "_" ? std::string(name) : quote(name);
}

std::string print_bytes(const Bytes& bytes, int64_t max_elements) {
  if (std::ssize(bytes) / 4 > max_elements) return print_elided(bytes);
  const bool is_text =
      std::ranges::all_of(bytes.span(), [](uint8_t c) { return c == 0 || (c >= ' ' && c <= '~'); });
  return is_text ? quote(bytes.text()) : print_hex(bytes);
}

std::string print_type(const Type& type, const StoredTraits& stored, int64_t max_elements) {
  std::vector<std::string> attributes;
  add_quantization(type.quantization, max_elements, attributes);
  if (type.sparsity) add_sparsity(*type.sparsity, attributes);
  if (type.domain != Domain::kTensor)
    attributes.push_back(formatted("domain={}", kDomainNames[std::to_underlying(type.domain)]));
  if (!stored.shape.empty()) attributes.push_back("stored_shape=" + to_string(stored.shape));
  if (stored.huffman_coded) attributes.emplace_back("huffman_coded=true");
  if (!stored.variants.empty()) {
    const auto spell = [](const StoredTraits::Variant& variant) {
      return to_string(Type{variant.element, variant.shape});
    };
    attributes.push_back(formatted("variants=[{}]", join(stored.variants, ", ", spell)));
  }
  return to_string(type) + (attributes.empty() ? "" : "{" + join(attributes) + "}");
}

std::string print_data(const Tensor& tensor, const StoredTraits& stored, int64_t max_elements) {
  const Type& type = tensor.type;
  const int64_t count =
      type.sparsity ? std::ssize(tensor.data) / (bits_of(type.element) / 8) : tensor.count();
  if (count > max_elements) return print_elided(tensor.data);
  if (count > kMostDecimals || is_opaque(type, stored)) return print_hex(tensor.data);
  const Tensor flat{{type.element, {checked_int(count)}}, tensor.data};
  const std::optional<std::string> elements =
      flat.type.byte_size() == flat.data.size() || type.element == Element::STRING ? print_elements(flat)
                                                                                   : std::nullopt;
  if (!elements) return print_hex(tensor.data);
  return type.shape.empty() && !type.sparsity ? *elements : "[" + *elements + "]";
}

}  // namespace circlet
