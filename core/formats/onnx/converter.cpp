#include "formats/onnx/converter.h"

#include <algorithm>

#include "support/limits.h"
#include "support/text.h"

namespace circlet::onnx {
namespace {

std::map<std::string_view, const Converter*>& enrolled() {
  static std::map<std::string_view, const Converter*> by_name;
  return by_name;
}

std::vector<std::string_view> parts_of(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part);
  return parts;
}

template <class T>
T only(const std::vector<T>& values, std::string_view name) {
  require(values.size() == 1, "the attribute '{}' is missing or has the wrong type", name);
  return values[0];
}

}  // namespace

Converter::Enrolment::Enrolment(const Converter* converter) { enrolled()[converter->name] = converter; }

const std::map<std::string_view, const Converter*>& converters() { return enrolled(); }

std::string Converter::objection_to(const AttributeProto& attribute) const {
  for (const std::string_view entry : parts_of(attributes, ' ')) {
    const std::vector<std::string_view> sides = parts_of(entry, '=');
    if (sides[0] != attribute.name) continue;
    if (sides.size() == 1) return "";
    std::vector<std::string> values(attribute.texts.begin(), attribute.texts.end());
    for (const int64_t integer : attribute.integers) values.push_back(std::to_string(integer));
    for (const std::string& value : values) {
      if (!std::ranges::contains(parts_of(sides[1], '|'), value))
        return formatted("{}={} is not supported", attribute.name, quote(value));
    }
    return "";
  }
  return formatted("the attribute {} is not supported", quote(attribute.name));
}

Array import_tensor(Emitter& emitter, TensorReader& tensors, const TensorProto& proto) {
  Tensor tensor = tensors.read(proto);
  // Weights may be dequantized, cut and rearranged.
  emitter.workspace.foldable_bytes += 64 * static_cast<int64_t>(tensor.data.size());
  if (tensor.type.element != working_element(tensor.type.element))
    tensor = Tensor::of(tensor.shape(), tensor.reals());
  return constant(emitter, std::move(tensor));
}

const Item& Source::item(int position) const {
  static const Item omitted;
  return position < std::ssize(inputs_) ? inputs_[position] : omitted;
}

Array Source::optional(int position) const {
  const Array* array = std::get_if<Array>(&item(position));
  require(array != nullptr, "input {} is a sequence, not a tensor", position);
  return *array;
}

Array Source::input(int position) const {
  require(static_cast<bool>(optional(position)), "input {} is missing", position);
  return optional(position);
}

Arrays Source::inputs() const {
  Arrays arrays{input(0)};
  while (arrays.size() < inputs_.size()) arrays.push_back(input(static_cast<int>(arrays.size())));
  return arrays;
}

const Arrays& Source::sequence(int position) const {
  const Sequence* arrays = std::get_if<Sequence>(&item(position));
  require(arrays != nullptr, "input {} is not a sequence", position);
  emitter.workspace.count_step(std::ssize(**arrays));
  return **arrays;
}

const AttributeProto* Source::find(std::string_view name) const {
  const auto found = std::ranges::find(proto_.attributes, name, &AttributeProto::name);
  return found == proto_.attributes.end() ? nullptr : &*found;
}

const AttributeProto& Source::attribute(std::string_view name) const {
  static const AttributeProto empty("");
  return has(name) ? *find(name) : empty;
}

int64_t Source::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  return otherwise && !has(name) ? *otherwise : only(attribute(name).integers, name);
}

int Source::count(std::string_view name, std::optional<int64_t> otherwise) const {
  const int64_t value = integer(name, otherwise);
  require(value > 0 && value <= INT32_MAX, "'{}' cannot be {}", name, value);
  return static_cast<int>(value);
}

float Source::real(std::string_view name, float otherwise) const {
  return has(name) ? only(attribute(name).reals, name) : otherwise;
}

std::string_view Source::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? only(attribute(name).texts, name) : otherwise;
}

std::vector<int64_t> Source::integers(std::string_view name, int position) const {
  return position >= 0 && optional(position) ? input(position).constant(name).integers()
                                             : attribute(name).integers;
}

Axes Source::axes(std::string_view name, int position, int rank) const {
  require(rank <= limits::kRank, "rank {} is past the limit of {}", rank, limits::kRank);
  Axes axes;
  for (const int64_t listed : integers(name, position)) {
    require(listed >= -rank && listed < rank, "there is no axis {} among {}", listed, rank);
    const auto axis = static_cast<int>(listed < 0 ? listed + rank : listed);
    if (!std::ranges::contains(axes, axis)) axes.push_back(axis);
  }
  return axes;
}

Sizes Source::sizes(std::string_view name, int position) const {
  if (optional(position) && !input(position).is_constant()) return input(position).elements();
  const std::vector<int64_t> numbers = integers(name, position);
  return {numbers.begin(), numbers.end()};
}

Array Source::tensor(std::string_view name) const {
  require(attribute(name).tensor.has_value(), "the attribute '{}' is not a tensor", name);
  return import_tensor(emitter, tensors_, TensorProto(*attribute(name).tensor));
}

}  // namespace circlet::onnx
