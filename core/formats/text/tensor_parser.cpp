#include <algorithm>
#include <cmath>

#include "formats/text/tensor_syntax.h"
#include "ir/verifier.h"
#include "support/checked.h"
#include "support/random.h"
#include "support/text.h"

namespace circlet {
namespace {

// Collects the leaves of a nested list, and checks that it is as regular as `shape`.
void flatten(const Literal& literal, const Shape& shape, int axis, std::vector<const Literal*>& leaves) {
  const bool is_list = literal.kind == Literal::Kind::kList;
  require(is_list == (axis < shape.rank()) && (!is_list || literal.items.size() == shape[axis]),
          "the rows of this list differ in length");
  if (!is_list) leaves.push_back(&literal);
  for (const Literal& item : literal.items) flatten(item, shape, axis + 1, leaves);
}

Shape nesting_of(const Literal& literal) {
  Shape shape;
  for (const Literal* list = &literal; list && list->kind == Literal::Kind::kList;) {
    shape.push_back(checked_int(list->items.size()));
    list = list->items.empty() ? nullptr : list->items.data();
  }
  return shape;
}

Element element_implied_by(const Literal& literal) {
  Element element = Element::INT32;
  for (const Literal& item : literal.items) {
    if (element == Element::INT32) element = element_implied_by(item);
  }
  if (literal.kind == Literal::Kind::kList) return element;
  if (literal.kind == Literal::Kind::kString) return Element::STRING;
  if (literal.text == "true" || literal.text == "false") return Element::BOOL;
  return literal.text.find_first_not_of("+-0123456789") == std::string::npos ? Element::INT32
                                                                             : Element::FLOAT32;
}

Tensor repeated(const Tensor& one, const Type& type) {
  const size_t count = type.checked_count();
  if (type.element == Element::STRING)
    return Tensor::from_strings(type.shape, std::vector(count, one.strings()[0]));
  if (bits_of(type.element) < 8) return Tensor::from_integers(type, std::vector(count, one.integers()[0]));
  std::vector<uint8_t> bytes(type.byte_size());
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = one.data.data()[i % one.data.size()];
  return {type, Bytes(std::move(bytes))};
}

}  // namespace

TensorParser::TensorParser(Scanner& scanner, const Module* elided_from) : scanner_(scanner) {
  if (!elided_from) return;
  const auto keep = [&](const Bytes& data) { elided_[digest_of(data)] = data; };
  for (const Graph& graph : elided_from->graphs) {
    for (const Value& value : graph.values()) {
      if (value.data) keep(*value.data);
      if (const auto& blocks = value.type.quantization.blocks) {
        keep(blocks->scales.tensor.data);
        if (blocks->zero_points) keep(blocks->zero_points->tensor.data);
      }
    }
  }
  for (const Metadata& entry : elided_from->metadata) keep(entry.data);
  for (const Bytes& data : elided_from->unnamed_metadata) keep(data);
  keep(elided_from->archive);
}

Shape TensorParser::shape() {
  scanner_.expect('[');
  if (scanner_.accept('*')) {
    scanner_.expect(']');
    return Shape::unranked();
  }
  std::vector<int64_t> sizes;
  scanner_.items_until(
      ']', [&] { sizes.push_back(scanner_.accept('?') ? kDynamic : scanner_.integer(scanner_.take())); });
  return Shape::of(sizes);
}

WrittenType TensorParser::type() {
  const Literal word = scanner_.take();
  const std::optional<Element> element = element_named(word.text);
  if (!element) scanner_.fail_expecting("a type such as float32[1, 4]", word);
  WrittenType written{.type = {*element}, .has_shape = scanner_.peek().is_mark('[')};
  if (written.has_shape) written.type.shape = shape();
  if (!scanner_.accept('{')) return written;

  Sparsity sparsity;
  BlockGrid blocks;
  scanner_.items_until('}', [&] {
    const std::string key = lower_case(scanner_.name("an attribute"));
    scanner_.expect('=');
    attribute(key, written, sparsity, blocks);
  });
  if (sparsity != Sparsity()) written.type.sparsity = std::make_shared<Sparsity>(std::move(sparsity));
  if (!blocks.scales.name.empty())
    written.type.quantization.blocks = std::make_shared<BlockGrid>(std::move(blocks));
  return written;
}

void TensorParser::attribute(const std::string& key, WrittenType& written, Sparsity& sparsity,
                             BlockGrid& blocks) {
  Quantization& quantization = written.type.quantization;
  const auto small_integer = [&] { return checked_int(scanner_.integer(scanner_.take())); };
  const auto level = [&]() -> Sparsity::Level {
    const Literal literal = scanner_.literal();
    if (literal.items.size() != 2) return {.dense_size = checked_int(scanner_.integer(literal))};
    return {true, 0, scanner_.small_integers(literal.items[0]), scanner_.small_integers(literal.items[1])};
  };
  const auto variant = [&]() -> StoredTraits::Variant {
    const std::optional<Element> element = element_named(scanner_.name("a type"));
    require(element.has_value(), "expected a type such as float32[1, 4]");
    return {*element, shape()};
  };
  const auto list_of = [&](auto& list, const auto& item) {
    scanner_.expect('[');
    scanner_.items_until(']', [&] { list.push_back(item()); });
  };
  const auto domain = [&] {
    const auto found = std::ranges::find(kDomainNames, lower_case(scanner_.name("a domain")));
    require(found != kDomainNames.end(), "the domains are {}", join(kDomainNames));
    return static_cast<Domain>(found - kDomainNames.begin());
  };

  const std::map<std::string_view, std::function<void()>> readers{
      {"scale", [&] { quantization.scale = scanner_.reals(scanner_.literal()); }},
      {"zero_point", [&] { quantization.zero_point = scanner_.integers(scanner_.literal()); }},
      {"axis", [&] { quantization.axis = small_integer(); }},
      {"min", [&] { quantization.min = scanner_.reals(scanner_.literal()); }},
      {"max", [&] { quantization.max = scanner_.reals(scanner_.literal()); }},
      {"mx_axis", [&] { quantization.mx_axis = small_integer(); }},
      {"custom", [&] { quantization.custom = bytes(); }},
      {"block_size", [&] { blocks.size = small_integer(); }},
      {"block_scales", [&] { blocks.scales = block_table(); }},
      {"block_zero_points", [&] { blocks.zero_points = block_table(); }},
      {"traversal_order", [&] { sparsity.traversal_order = scanner_.small_integers(scanner_.literal()); }},
      {"block_map", [&] { sparsity.block_map = scanner_.small_integers(scanner_.literal()); }},
      {"levels", [&] { list_of(sparsity.levels, level); }},
      {"domain", [&] { written.type.domain = domain(); }},
      {"stored_shape", [&] { written.stored.shape = shape(); }},
      {"huffman_coded", [&] { written.stored.huffman_coded = small_integer() != 0; }},
      {"variants", [&] { list_of(written.stored.variants, variant); }},
  };
  require(readers.contains(key), "a tensor has no attribute {}; it has {}", quote(key),
          join(readers | std::views::keys));
  readers.at(key)();
}

BlockGrid::Table TensorParser::block_table() {
  require(!std::exchange(in_block_table_, true), "block scales cannot be quantized in blocks themselves");
  BlockGrid::Table table{scanner_.name()};
  scanner_.expect(':');
  const WrittenType written = type();
  scanner_.expect('=');
  table.tensor = data(written);
  in_block_table_ = false;
  return table;
}

Bytes TensorParser::bytes() {
  const Literal literal = scanner_.take();
  if (literal.kind != Literal::Kind::kWord || literal.text != "elided")
    return Bytes::copy_of(scanner_.bytes(literal));
  scanner_.expect('(');
  const auto found = elided_.find(scanner_.name("a digest"));
  require(found != elided_.end(),
          "this text is a view that leaves out the data; convert the model to .cir for all of it");
  scanner_.expect(')');
  return found->second;
}

Tensor TensorParser::data(const std::optional<WrittenType>& written) {
  if (!written) return untyped(scanner_.literal(), false);
  const Literal& next = scanner_.peek();
  const bool is_word = next.kind == Literal::Kind::kWord;
  if (is_word && next.text == "random") return random(written->type);
  if (next.kind != Literal::Kind::kHex && !(is_word && next.text == "elided")) {
    return from_literal(scanner_.literal(), *written);
  }
  const Tensor tensor{written->type, bytes()};
  return is_opaque(written->type, written->stored) ? tensor : tensor.checked();
}

Tensor TensorParser::untyped(const Literal& literal, bool prefer_float) {
  const Element element = element_implied_by(literal);
  return from_literal(literal, {{prefer_float && element == Element::INT32 ? Element::FLOAT32 : element}});
}

Tensor TensorParser::from_literal(const Literal& literal, WrittenType written) {
  scanner_.blame(literal);
  const Shape nesting = nesting_of(literal);
  std::vector<const Literal*> leaves;
  flatten(literal, nesting, 0, leaves);
  const Tensor flat = from_numbers({written.type.element, {checked_int(leaves.size())}}, leaves);

  scanner_.blame(literal);
  Type& type = written.type;
  if (!written.has_shape) type.shape = nesting;
  if (nesting.empty() && !type.sparsity) return repeated(flat, type);
  require(type.sparsity || type.shape.count() == flat.count(), "{} needs {} values, but there are {}",
          to_string(type), type.shape.count(), flat.count());
  return Tensor{type, flat.data}.checked();
}

Tensor TensorParser::from_numbers(const Type& type, const std::vector<const Literal*>& numbers) {
  const auto each = [&](const auto& read) {
    std::vector<std::decay_t<decltype(read(*numbers[0]))>> values;
    for (const Literal* number : numbers) values.push_back(read(*number));
    return values;
  };
  if (type.element == Element::STRING) {
    return Tensor::from_strings(type.shape, each([&](const Literal& item) { return scanner_.bytes(item); }));
  }
  if (type.element == Element::FLOAT64) {
    return Tensor::list(each([&](const Literal& item) { return scanner_.real(item, false); }));
  }
  if (is_float(type.element)) {
    return Tensor::from_reals(
        type, each([&](const Literal& item) { return static_cast<float>(scanner_.real(item)); }));
  }
  const CodeRange range = code_range(type.element);
  return Tensor::from_integers(type, each([&](const Literal& item) {
                                 const int64_t code = scanner_.integer(item);
                                 if (code < range.min || code > range.max)
                                   scanner_.fail_expecting("a value that fits " + name_of(type.element),
                                                           item);
                                 return code;
                               }));
}

// random(seed) or random(seed, low, high)
Tensor TensorParser::random(const Type& type) {
  scanner_.take();
  scanner_.expect('(');
  Random generator(scanner_.integer(scanner_.take()));
  const bool real = is_float(type.element);
  const CodeRange codes = real ? CodeRange{-1, 1} : code_range(type.element);
  std::array bounds{static_cast<float>(std::max<int64_t>(codes.min, -32767)),
                    static_cast<float>(std::min<int64_t>(codes.max, 32767))};
  if (scanner_.peek().is_mark(',')) {
    for (float& bound : bounds) {
      scanner_.expect(',');
      bound = static_cast<float>(scanner_.real(scanner_.take()));
    }
  }
  scanner_.expect(')');

  std::vector<float> values(type.checked_count());
  for (float& value : values)
    value =
        real ? generator.real(bounds[0], bounds[1]) : std::floor(generator.real(bounds[0], bounds[1] + 1));
  return Tensor{type, Tensor::from_reals({type.element, type.shape}, values).data}.checked();
}

}  // namespace circlet
