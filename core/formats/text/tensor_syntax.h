#pragma once

#include <array>
#include <map>

#include "formats/text/scanner.h"
#include "ir/module.h"

// How types and data are spelled in `.cir`.
namespace circlet {

constexpr std::array<std::string_view, 6> kDomainNames{"tensor",           "feature", "filter",
                                                       "depthwise_filter", "bias",    "matrix"};

// What stands for the data of a constant in a view.
std::string digest_of(const Bytes& data);

// A type as it was written; the shape may have been left to inference.
struct WrittenType {
  Type type;
  StoredTraits stored;
  bool has_shape = false;
};

class TensorParser {
 public:
  TensorParser(Scanner& scanner, const Module* elided_from);

  // element [shape] [{attributes}]
  WrittenType type();
  // What follows the `=` of a constant. A list supplies the type or shape where none was written.
  Tensor data(const std::optional<WrittenType>& written);
  // A string, hex, or elided(digest).
  Bytes bytes();
  // A number or list that stands alone: float32 if a number has a point or `prefer_float`, else int32.
  Tensor untyped(const Literal& literal, bool prefer_float);

 private:
  Shape shape();
  void attribute(const std::string& key, WrittenType& written, Sparsity& sparsity, BlockGrid& blocks);
  BlockGrid::Table block_table();
  Tensor from_literal(const Literal& literal, WrittenType written);
  Tensor from_numbers(const Type& type, const std::vector<const Literal*>& numbers);
  Tensor random(const Type& type);

  Scanner& scanner_;
  std::map<std::string, Bytes> elided_;
  bool in_block_table_ = false;
};

// A constant with more than `max_elements` is elided.
std::string print_type(const Type& type, const StoredTraits& stored, int64_t max_elements);
std::string print_data(const Tensor& tensor, const StoredTraits& stored, int64_t max_elements);
std::string print_name(std::string_view name);
std::string print_bytes(const Bytes& bytes, int64_t max_elements);

}  // namespace circlet
