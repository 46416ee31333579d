#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "formats/text.h"
#include "ir/module.h"

// What most tests need: a model from text, inputs for it, a run, and a comparison.
namespace circlet {

Bytes read_file(const std::filesystem::path& path);
// A path in the project's checkout.
std::filesystem::path source_path(std::string_view relative);

// As a constant is written in `.cir`: tensor("float32[2, 2] = [1, 2, 3, 4]"), or tensor("[1.0, 2]").
Tensor tensor(std::string_view text);

// One tensor an input, with dynamic sizes as 1. Floats are in [−1, 1), quantized codes span their type,
// other integers are 0 or 1, and strings are empty.
std::vector<Tensor> random_inputs(const Module& module, uint64_t seed = 1);

std::vector<Tensor> run(const Module& module, const std::vector<Tensor>& inputs = {});
// The first output of a model in `.cir` text.
Tensor evaluate(std::string_view text, const std::vector<Tensor>& inputs = {});

// Same element type and shape, and reals within `tolerance` times the peak of `expected`. Tensors that
// are not float compare their stored integers, within `tolerance` rounded down.
testing::AssertionResult is_near(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
testing::AssertionResult is_near(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                                 double tolerance = 1e-5);

// Matches a callable that throws an Error whose message contains `part`.
inline auto FailsWith(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

void PrintTo(const Tensor& tensor, std::ostream* out);

}  // namespace circlet
