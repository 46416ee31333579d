#include "api/arrays.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/text.h"

namespace circlet::api {
namespace {

constexpr std::string_view kLabelsKey = "labels";

// Best first.
std::vector<std::string> keys_of_input(const Module& module, int position) {
  std::vector<std::string> keys{module.main().inputs()[position]->name};
  for (const Signature& signature : module.signatures) {
    for (const Signature::Alias& alias : signature.inputs) {
      if (signature.graph == 0 && alias.position == position) keys.push_back(alias.name);
    }
  }
  keys.push_back(formatted("input{}", position));
  return keys;
}

struct Samples {
  int count;
  Arrangement arrangement;
  Shape shape;
};

// The ways in which an array can hold samples of an input, likeliest first.
std::vector<Samples> readings(const Shape& array, const Shape& input) {
  if (!input.is_ranked()) return {{1, Arrangement::kSingle, array}};
  const bool batch_of_one = input.rank() > 0 && (input[0] == 1 || input[0] == kDynamic);
  const Shape rest = array.rank() > 0 ? array.slice(1, array.rank()) : array;
  const auto batch_of = [](Shape shape) {
    shape.insert(shape.begin(), 1);
    return shape;
  };
  std::vector<Samples> found;
  const auto consider = [&](int count, Arrangement arrangement, const Shape& shape) {
    if (shape.agrees_with(input)) found.push_back({count, arrangement, shape});
  };
  if (batch_of_one && array.rank() > 0) {
    consider(array[0], array[0] == 1 ? Arrangement::kSingle : Arrangement::kBatched, batch_of(rest));
  }
  consider(1, Arrangement::kSingle, array);
  if (array.rank() > 0) consider(array[0], Arrangement::kStacked, rest);
  if (batch_of_one) consider(1, Arrangement::kSingle, batch_of(array));
  return found;
}

// A remedy, if the array would fit with its channels at the other end.
std::string_view layout_hint(const Shape& array, const Shape& input) {
  if (array.rank() < 3) return "";
  Shape moved = array;
  const auto rotate = [&] { std::rotate(moved.end() - 3, moved.end() - 2, moved.end()); };
  rotate();
  if (!readings(moved, input).empty()) return "; it seems to be channels first, so move its channels last";
  rotate();
  if (!readings(moved, input).empty()) return "; it seems to be channels last, so move its channels first";
  return "";
}

Samples samples_in(const ArrayHeader& array, const Graph& graph, size_t position) {
  const Type& type = graph.inputs()[position]->type;
  if (array.kind == ArrayHeader::Kind::kPicture) return {1, Arrangement::kSingle, array.shape};
  if (array.kind == ArrayHeader::Kind::kRaw) {
    const size_t wanted = type.with_shape(type.shape.settled()).byte_size();
    require(array.shape[0] == wanted, "{} is {} and takes {} bytes, but the data has {}",
            describe_input(graph, position), to_string(type), wanted, array.shape[0]);
    return {1, Arrangement::kSingle, array.shape};
  }
  const std::vector<Samples> found = readings(array.shape, type.shape);
  require(!found.empty(), "{} has shape {}, but its array has shape {}{}", describe_input(graph, position),
          to_string(type.shape), to_string(array.shape), layout_hint(array.shape, type.shape));
  return found.front();
}

Layout arrange_back_to_back(const Graph& graph, const ArrayHeader& raw) {
  uint64_t wanted = 0;
  for (const Value* input : graph.inputs())
    wanted += input->type.with_shape(input->shape().settled()).byte_size();
  require(raw.shape[0] == wanted, "the model's {} inputs take {} bytes together, but the data has {}",
          graph.inputs().size(), wanted, raw.shape[0]);
  return {.inputs = {{0, raw.shape}}};
}

Layout::Slice arrange_labels(const Shape& labels, size_t array, int count) {
  if (count == 1) return {array, labels};
  require(labels.rank() > 0 && labels[0] == count, "there are {} samples, but \"labels\" has shape {}", count,
          to_string(labels));
  return {array, labels.slice(1, labels.rank())};
}

std::vector<double> numbers_of(const Tensor& array) {
  const auto widen = [](const auto& values) { return std::vector<double>(values.begin(), values.end()); };
  if (array.type.element == Element::FLOAT64) return widen(array.values<double>());
  return is_float(array.type.element) ? widen(array.reals()) : widen(array.integers());
}

Tensor to_floats(const Tensor& array, const Type& type) {
  if (type.element == Element::FLOAT64) return Tensor::of(type.shape, numbers_of(array));
  const double largest = type.element == Element::FLOAT16 ? 65504 : std::numeric_limits<float>::max();
  if (array.type.element == Element::FLOAT64 || type.element == Element::FLOAT16) {
    for (const double number : numbers_of(array)) {
      require(std::abs(number) <= largest || !std::isfinite(number), "the value {} is too large for it",
              number);
    }
  }
  return type.element == Element::FLOAT32 ? Tensor{type, Bytes(array.reals())}
                                          : Tensor::from_reals(type, array.reals());
}

Tensor to_integers(const Tensor& array, const Type& type) {
  const CodeRange range = type.element == Element::BOOL ? CodeRange{0, 1} : code_range(type.element);
  for (const double number : numbers_of(array)) {
    require(number == std::trunc(number) && number >= static_cast<double>(range.min) &&
                number < static_cast<double>(range.max) + 1,
            "the {} value {} would change; give whole numbers from {} to {}", name_of(array.type.element),
            number, range.min, range.max);
  }
  if (!is_float(array.type.element)) return Tensor::from_integers(type, array.integers());
  const std::vector<double> numbers = numbers_of(array);
  return Tensor::from_integers(type, std::vector<int64_t>(numbers.begin(), numbers.end()));
}

// Some clipping is part of quantization. Values that are mostly far outside are in another unit.
Tensor to_codes(const Tensor& array, const Type& type) {
  const std::vector<float> reals = array.reals();
  if (type.quantization.scale.size() == 1) {
    const CodeRange codes = code_range(type.element);
    const auto real_of = [&](int64_t code) {
      return type.quantization.scale[0] * static_cast<float>(code - type.quantization.zero_point_at(0));
    };
    const float low = real_of(codes.min);
    const float high = real_of(codes.max);
    const size_t far =
        std::ranges::count_if(reals, [&](float x) { return std::max(low - x, x - high) > high - low; });
    require(far < 8 || far <= reals.size() / 2,
            "it stands for {:.4g} to {:.4g}, and most values are far outside; give values in that range, or "
            "{} codes",
            low, high, name_of(type.element));
  }
  return Tensor::from_reals(type, reals);
}

}  // namespace

std::string describe_input(const Graph& graph, size_t position) {
  return formatted("input {} ({})", position, quote(graph.inputs()[position]->name));
}

std::vector<size_t> match_keys(const Module& module, const std::vector<std::string>& keys) {
  const Graph& graph = module.main();
  const size_t label_arrays = std::ranges::count(keys, kLabelsKey);
  std::vector<size_t> matches;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    auto found = keys.end();
    for (const std::string& key : keys_of_input(module, position)) {
      if (found == keys.end()) found = std::ranges::find(keys, key);
    }
    if (found == keys.end() && graph.inputs().size() == 1 &&
        (keys.size() == 1 || keys.size() == 1 + label_arrays)) {
      found = keys.begin() + (keys.size() > 1 && keys[0] == kLabelsKey ? 1 : 0);
    }
    require(found != keys.end(), "there is no array for {}: name one {}; the data has {}",
            describe_input(graph, position), join(keys_of_input(module, position), " or ", quote),
            keys.empty() ? "none" : join(keys, ", ", quote));
    matches.push_back(found - keys.begin());
  }
  return matches;
}

Layout arrange(const Module& module, const std::vector<ArrayHeader>& arrays) {
  const Graph& graph = module.main();
  if (arrays.size() == 1 && arrays[0].kind == ArrayHeader::Kind::kRaw && graph.inputs().size() > 1) {
    return arrange_back_to_back(graph, arrays[0]);
  }
  std::vector<std::string> keys;
  for (const ArrayHeader& array : arrays) keys.push_back(array.key);
  const std::vector<size_t> matches = match_keys(module, keys);

  Layout layout;
  for (size_t position = 0; position < matches.size(); ++position) {
    const Samples samples = samples_in(arrays[matches[position]], graph, position);
    require(position == 0 || samples.count == layout.count, "the data has {} samples of {}, but {} of {}",
            layout.count, describe_input(graph, 0), samples.count, describe_input(graph, position));
    layout.count = samples.count;
    if (layout.arrangement == Arrangement::kSingle) layout.arrangement = samples.arrangement;
    layout.inputs.push_back({matches[position], samples.shape});
  }
  const size_t labels = std::ranges::find(keys, kLabelsKey) - keys.begin();
  if (labels < keys.size() && !std::ranges::contains(matches, labels)) {
    layout.labels = arrange_labels(arrays[labels].shape, labels, layout.count);
  }
  return layout;
}

Tensor fit_array(const Tensor& array, const Value& input) {
  const Type type = input.type.with_shape(array.shape());
  const Element given = array.type.element;
  if (given == type.element) return {type, array.data};
  const auto is_number = [](Element element) {
    return is_float(element) || is_integer(element) || element == Element::BOOL;
  };
  return in_context([&] { return formatted("the input {} is {}", quote(input.name), name_of(type.element)); },
                    [&] {
                      require(is_number(given) && is_number(type.element), "it cannot take {}",
                              name_of(given));
                      if (is_float(type.element)) return to_floats(array, type);
                      if (type.is_quantized() && (is_float(given) || given == Element::UINT8))
                        return to_codes(array, type);
                      return to_integers(array, type);
                    });
}

}  // namespace circlet::api
