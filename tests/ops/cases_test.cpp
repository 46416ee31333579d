// Runs the cases of tests/ops/cases/*.cir. A file holds many, each of this form:
//
//   ### Title
//   ...a model without inputs...
//   # after 2 runs                 optional
//   # gives float32[2] = [2, 4]    one line an output; or, in their place:
//   # fails: MESSAGE
#include <set>

#include "harness/models.h"
#include "interpreter/interpreter.h"
#include "ir/inference.h"
#include "ir/verifier.h"
#include "support/random.h"

namespace circlet {
namespace {

struct Case {
  std::string title;
  std::string model;
  int runs = 1;
  std::vector<Tensor> gives;
  std::string failure;
};

void PrintTo(const Case& tested, std::ostream* out) {
  for (const char letter : tested.title) *out << (std::isalnum(letter) ? letter : '_');
}

void read_cases(const std::filesystem::path& path, std::vector<Case>& cases) {
  const Bytes file = read_file(path);
  for (const auto part : std::views::split(file.text().substr(file.text().find("### ")), '\n')) {
    const std::string line(part.begin(), part.end());
    if (line.starts_with("### ")) cases.push_back({line.substr(4)});
    if (line.starts_with("# after ")) cases.back().runs = std::stoi(line.substr(8));
    if (line.starts_with("# gives ")) cases.back().gives.push_back(tensor(line.substr(8)));
    if (line.starts_with("# fails: ")) cases.back().failure = line.substr(9);
    cases.back().model += line + "\n";
  }
}

std::vector<Case> all_cases() {
  const std::filesystem::directory_iterator folder(source_path("tests/ops/cases"));
  std::vector<Case> cases;
  for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder)))
    read_cases(path, cases);
  return cases;
}

// Which constants become inputs. The interpreter then folds the model, plans it, or prepares it for each run.
enum class Fed : uint8_t { kNothing, kData, kEverything };

std::vector<Tensor> feed(Graph& graph, Fed fed) {
  const auto is_read_to_prepare = [](const Use& use) {
    return definition_of(*use.node).operand_at(use.position).is_read_to_prepare();
  };
  std::vector<Tensor> inputs;
  for (Value& value : graph.values()) {
    if (fed == Fed::kNothing || !value.is_constant() || value.type.sparsity) continue;
    if (fed == Fed::kData && std::ranges::any_of(value.uses(), is_read_to_prepare)) continue;
    inputs.push_back(value.constant());
    value.data.reset();
    graph.add_input(value);
  }
  return inputs;
}

// What is inferred without the data of the inputs must hold, and so must what is inferred without one of
// their sizes, two of them, and so on.
void expect_agreeing_shapes(Graph graph, const Case& tested) {
  std::vector<int*> sizes;
  for (Value* input : graph.inputs()) {
    for (int& size : input->type.shape) sizes.push_back(&size);
  }
  Random random(sizes.size());
  while (true) {
    infer_shapes(graph, /*replace=*/true);
    for (size_t i = 0; i < tested.gives.size(); ++i)
      EXPECT_TRUE(graph.outputs()[i]->shape().agrees_with(tested.gives[i].shape())) << "output " << i;
    if (sizes.empty()) return;
    const auto chosen = sizes.begin() + random.integer(0, std::ssize(sizes) - 1);
    **chosen = kDynamic;
    sizes.erase(chosen);
  }
}

void expect_results(const Case& tested, Fed fed) {
  Module module = parse_text(tested.model);
  const std::vector<Tensor> inputs = feed(module.main(), fed);
  Interpreter interpreter(module);
  for (int round = 0; round < 2; ++round, interpreter.reset_state()) {
    for (int i = 1; i < tested.runs; ++i) interpreter.run(inputs);
    const std::vector<Tensor> outputs = interpreter.run(inputs);
    ASSERT_EQ(outputs.size(), tested.gives.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      EXPECT_TRUE(is_near(outputs[i], tested.gives[i], outputs[i].type.is_quantized() ? 1 : 1e-5))
          << "output " << i;
  }
  expect_agreeing_shapes(module.main(), tested);
}

class Cases : public testing::TestWithParam<Case> {};

TEST_P(Cases, Hold) {
  if (!GetParam().failure.empty()) {
    EXPECT_THAT([&] { run(parse_text(GetParam().model)); }, FailsWith(GetParam().failure));
    return;
  }
  for (const Fed fed : {Fed::kNothing, Fed::kData, Fed::kEverything}) {
    SCOPED_TRACE(std::to_underlying(fed));
    expect_results(GetParam(), fed);
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, Cases, testing::ValuesIn(all_cases()), testing::PrintToStringParamName());

TEST(Operators, EachHasACase) {
  std::set<std::string> untested;
  for (const Operator* definition : all_definitions()) {
    if (definition->code.is_circle()) untested.insert(definition->code.name());
  }
  for (const Case& tested : all_cases()) {
    if (!tested.failure.empty()) continue;
    const Module module = parse_text(tested.model);
    for (const Graph& graph : module.graphs) {
      for (const Node& node : graph.nodes()) untested.erase(node.opcode.name());
    }
  }
  EXPECT_THAT(untested, testing::IsEmpty());
}

int odd_integer(Random& random) { return random.integer(-2, 5); }

void spoil_tensor(Value& value, Random& random) {
  using enum schema::TensorType;
  Shape& shape = value.type.shape = value.shape().settled();
  const int change = random.integer(0, 4);
  if (change == 0)
    value.type.element = random.pick(std::array{FLOAT32, FLOAT16, INT4, INT8, INT32, INT64, BOOL, STRING});
  if (change == 1) shape.insert(shape.begin() + random.integer(0, shape.rank()), random.integer(0, 2));
  if (change == 2 && !shape.empty()) shape.erase(shape.begin() + random.integer(0, shape.rank() - 1));
  if (change == 3 && !shape.empty()) shape[random.integer(0, shape.rank() - 1)] = random.integer(0, 5);
  if (!value.data) return;
  value.type.sparsity = nullptr;
  std::vector<int64_t> integers(shape.count());
  for (int64_t& integer : integers) integer = odd_integer(random);
  value.data = (is_integer(value.type.element) ? Tensor::from_integers(value.type, integers)
                                               : Tensor::zeros(value.type))
                   .data;
}

// Changes one operand, result or option of one operator.
void spoil(Graph& graph, Random& random) {
  Node& node = *std::next(graph.nodes().begin(), random.integer(0, std::ssize(graph.nodes()) - 1));
  const std::vector<OptionField>& fields = node.options.table().fields;
  const int change = random.integer(0, 9);
  if (change == 0) {
    node.set_operand(random.integer(0, std::ssize(node.operands())), nullptr);
  } else if (change == 1 && !node.results().empty()) {
    spoil_tensor(*random.pick(node.results()), random);
  } else if (change < 4 && !fields.empty()) {
    const OptionField field = random.pick(fields);
    if (field.kind == OptionField::Kind::kInteger && !field.names_subgraphs)
      node.options.set(field.name, odd_integer(random));
  } else if (Value* operand = node.operands().empty() ? nullptr : random.pick(node.operands())) {
    spoil_tensor(*operand, random);
  }
}

// The sanitizer build turns a read out of bounds into a failure of this test.
TEST(Operators, GiveAResultOrAnErrorWhenSpoiled) {
  Random random(1);
  int ran = 0, refused = 0;
  for (const Case& tested : all_cases()) {
    if (!tested.failure.empty()) continue;
    const Module original = parse_text(tested.model);
    for (int trial = 0; trial < 30; ++trial) {
      Module module = original;
      try {
        do spoil(module.main(), random);
        while (random.chance(0.3F));
        verify(module);
        const std::vector<Tensor> inputs = feed(module.main(), static_cast<Fed>(trial % 3));
        run(module, inputs);
        ++ran;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(ran, 1000);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace circlet
