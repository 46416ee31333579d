#pragma once

#include <variant>

#include "formats/onnx/array.h"
#include "formats/onnx/tensors.h"

namespace circlet::onnx {

// An ONNX sequence, whose length is always known while importing.
using Sequence = std::shared_ptr<const Arrays>;
using Item = std::variant<Array, Sequence>;

// One ONNX node, as its converter sees it. Asking for what is missing fails, unless a default is given.
class Source {
 public:
  Source(const NodeProto& proto, std::vector<Item> inputs, int opset, Emitter& emitter, TensorReader& tensors)
      : opset(opset), emitter(emitter), proto_(proto), inputs_(std::move(inputs)), tensors_(tensors) {}

  const int opset;
  Emitter& emitter;

  Array input(int position = 0) const;
  // False if omitted.
  Array optional(int position) const;
  Arrays inputs() const;
  const Arrays& sequence(int position = 0) const;
  const Item& item(int position) const;
  int output_count() const { return static_cast<int>(proto_.outputs.size()); }
  bool gives(int position) const { return position < output_count() && !proto_.outputs[position].empty(); }

  bool has(std::string_view name) const { return find(name) != nullptr; }
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  // Fails unless it is between 1 and the most that int32 holds.
  int count(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  float real(std::string_view name, float otherwise) const;
  std::string_view text(std::string_view name, std::string_view otherwise = "") const;
  // A list that is left out is empty.
  const AttributeProto& attribute(std::string_view name) const;
  // Of an attribute, or in later opsets of the input at `position`, which must be a constant.
  std::vector<int64_t> integers(std::string_view name, int position = -1) const;
  // The same, as axes of an array of this rank, none negative.
  Axes axes(std::string_view name, int position, int rank) const;
  // The same, where the input may be computed.
  Sizes sizes(std::string_view name, int position) const;
  Array tensor(std::string_view name) const;

 private:
  const AttributeProto* find(std::string_view name) const;

  const NodeProto& proto_;
  std::vector<Item> inputs_;
  TensorReader& tensors_;
};

// A node's outputs. Those that it does not give may be left out.
struct Results {
  Results(Array array) : items{array} {}
  Results(Item item) : items{std::move(item)} {}
  Results(const Arrays& arrays) : items(arrays.begin(), arrays.end()) {}

  std::vector<Item> items;
};

// How one ONNX operator is imported. Defining one at namespace scope enrols it.
struct Converter {
  std::string_view name;
  // The attributes that it heeds or may ignore. Where only some values are supported: "mode=nearest|linear".
  std::string_view attributes;
  std::function<Results(const Source&)> convert;  // Empty for If, which is the importer's own business.

  struct Enrolment {
    explicit Enrolment(const Converter* converter);
  } enrolment{this};

  // What is not supported about an attribute; empty if nothing.
  std::string objection_to(const AttributeProto& attribute) const;
};

// By name.
const std::map<std::string_view, const Converter*>& converters();

// A constant of the file. Floats become float32.
Array import_tensor(Emitter& emitter, TensorReader& tensors, const TensorProto& proto);

}  // namespace circlet::onnx
