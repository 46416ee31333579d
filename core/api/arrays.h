#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/module.h"

// How a user's arrays become a model's inputs.
namespace circlet::api {

// What is known of an array before it is read.
struct ArrayHeader {
  enum class Kind : uint8_t {
    kNumbers,
    kRaw,      // The bytes of one input, or of all inputs back to back. The shape is their count.
    kPicture,  // A file that is resized to fit.
  };

  std::string key;
  Kind kind;
  Shape shape;
};

enum class Arrangement : uint8_t {
  kSingle,   // One sample, in the input's own shape.
  kStacked,  // With an extra leading axis.
  kBatched,  // With the number of samples in place of a batch of 1.
};

struct Layout {
  // Sample k is the kth run of `shape` in that array.
  struct Slice {
    size_t array;
    Shape shape;
  };

  int count = 1;
  Arrangement arrangement = Arrangement::kSingle;
  std::vector<Slice> inputs;
  std::optional<Slice> labels;
};

// Finds each input's array and the samples in it. Fails, naming the input and both shapes, if there is none.
Layout arrange(const Module& module, const std::vector<ArrayHeader>& arrays);

// Which of the keys feeds each input: by tensor name, signature name or position.
std::vector<size_t> match_keys(const Module& module, const std::vector<std::string>& keys);

// Converts by value, and fails if that changes more than rounding does. Floats given to a quantized input
// are real values; integers are codes, but for uint8, which stands for real values such as pixels.
Tensor fit_array(const Tensor& array, const Value& input);

// `input 0 ("pixels")`
std::string describe_input(const Graph& graph, size_t position);

}  // namespace circlet::api
