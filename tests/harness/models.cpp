#include "harness/models.h"

#include <cmath>
#include <fstream>

#include "formats/text/tensor_syntax.h"
#include "interpreter/interpreter.h"
#include "support/random.h"

namespace circlet {

Bytes read_file(const std::filesystem::path& path) {
  std::vector<char> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return Bytes(std::move(bytes));
}

// Test programs are built in build/<preset>/tests.
std::filesystem::path source_path(std::string_view relative) {
  return (std::filesystem::canonical(testing::internal::GetArgvs()[0]) / "../../../.." / relative)
      .lexically_normal();
}

Tensor tensor(std::string_view text) {
  return parse_text(formatted("const c {} {}", text.starts_with('[') ? "=" : ":", text))
      .main()
      .find("c")
      ->constant();
}

std::vector<Tensor> random_inputs(const Module& module, uint64_t seed) {
  Random random(seed);
  std::vector<Tensor> inputs;
  for (const Value* input : module.main().inputs()) {
    const Type type = input->type.with_shape(input->shape().settled());
    if (type.element == Element::STRING) {
      inputs.push_back(Tensor::zeros(type));
      continue;
    }
    const bool real = is_float(type.element);
    const CodeRange range =
        type.is_quantized() && bits_of(type.element) <= 16 ? code_range(type.element) : CodeRange{0, 1};
    std::vector<float> values(type.checked_count());
    for (float& value : values)
      value = real ? random.real(-1, 1) : static_cast<float>(random.integer(range.min, range.max));
    inputs.push_back({type, Tensor::from_reals({type.element, type.shape}, values).data});
  }
  return inputs;
}

std::vector<Tensor> run(const Module& module, const std::vector<Tensor>& inputs) {
  return Interpreter(module).run(inputs);
}

Tensor evaluate(std::string_view text, const std::vector<Tensor>& inputs) {
  return run(parse_text(text), inputs).at(0);
}

testing::AssertionResult is_near(const Tensor& actual, const Tensor& expected, double tolerance) {
  const auto failure = [&] {
    return testing::AssertionFailure() << "got " << testing::PrintToString(actual) << "\nfor "
                                       << testing::PrintToString(expected) << "\n";
  };
  if (actual.type.element != expected.type.element || actual.shape() != expected.shape()) return failure();
  if (expected.type.element == Element::STRING)
    return actual.strings() == expected.strings() ? testing::AssertionSuccess() : failure();

  const bool real = is_float(expected.type.element);
  const auto numbers = [&](const Tensor& from) -> std::vector<long double> {
    const auto widen = [](const auto& values) {
      return std::vector<long double>(values.begin(), values.end());
    };
    return real ? widen(from.reals()) : widen(from.integers());
  };
  const std::vector<long double> got = numbers(actual);
  const std::vector<long double> wanted = numbers(expected);
  long double peak = 0;
  for (const long double value : wanted) peak = std::isfinite(value) ? std::max(peak, std::abs(value)) : peak;
  const long double bound = real ? tolerance * peak : std::floor(tolerance);
  for (size_t i = 0; i < got.size(); ++i) {
    const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    if (!same && !(std::abs(got[i] - wanted[i]) <= bound))
      return failure() << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_near(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                                 double tolerance) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " tensors for " << expected.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (auto result = is_near(actual[i], expected[i], tolerance); !result)
      return result << "\nin tensor " << i;
  }
  return testing::AssertionSuccess();
}

void PrintTo(const Tensor& tensor, std::ostream* out) {
  *out << print_type(tensor.type, {}, 32) << " = " << print_data(tensor, {}, 32);
}

}  // namespace circlet
