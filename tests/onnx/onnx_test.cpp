#include "formats/onnx/onnx.h"

#include "formats/model_file.h"
#include "formats/onnx/converter.h"
#include "harness/models.h"
#include "onnx/script.h"
#include "passes/optimize.h"
#include "support/random.h"
#include "support/text.h"

namespace circlet {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Module imported(const std::string& script, const OnnxSettings& settings = {}) {
  return import_onnx(OnnxScript(script).file, settings);
}

auto importing(const std::string& script, const OnnxSettings& settings = {}) {
  return [=] { imported(script, settings); };
}

std::string operators_of(const Module& module) {
  return join(module.main().nodes(), " ", [](const Node& node) { return node.opcode.name(); });
}

std::string interface_of(const std::vector<Value*>& values) {
  return join(values, ", ", [](const Value* value) { return value->name + ": " + to_string(value->type); });
}

TEST(Onnx, CasesGiveWhatOnnxRuntimeGives) {
  for (const auto& [title, text] : onnx_cases()) {
    SCOPED_TRACE(title);
    const OnnxScript script(text);
    const Module fixed = import_onnx(script.file, {.dimensions = script.dimensions});
    const std::pair<const char*, Module> forms[]{
        {"with fixed sizes", fixed},
        {"with dynamic sizes, as TFLite", read_model(write_model(read_model(script.file), Format::kTflite))},
        {"canonical", import_onnx(script.file, {.canonical = true})},
        {"optimised", optimize(fixed, {.level = 1}).module},
    };
    for (const auto& [form, module] : forms)
      EXPECT_TRUE(is_near(run(module, script.inputs), script.outputs)) << form;
    if (!script.operators.empty()) EXPECT_EQ(operators_of(fixed), script.operators);
  }
}

// onnxruntime no longer runs opset 6, so the values are worked out from the specification.
TEST(Onnx, OldOpsetsBroadcastAlongAnAxis) {
  const OnnxScript script(R"(opset 6
    input x float32[1, 2, 2] = [1, -2, 3, -4]
    a = Add x [10.0,20.0] broadcast=1 axis=1
    p = PRelu x [0.5,2.0]
    c = Clip x min=-1.5
    output a float32[1, 2, 2] = [11, 8, 23, 16]
    output p float32[1, 2, 2] = [1, -1, 3, -8]
    output c float32[1, 2, 2] = [1, -1.5, 3, -1.5])");
  EXPECT_TRUE(is_near(run(read_model(script.file), script.inputs), script.outputs));
}

TEST(Onnx, TheManualListsExactlyTheOperatorsThatAreImportedAndTested) {
  const std::string page(read_file(source_path("docs/onnx.md")).text());
  const size_t start = page.find("## Operators");
  std::set<std::string> listed, supported, tested;
  bool is_name = false;
  for (const auto part : std::views::split(page.substr(start, page.find("\n#", start) - start), '`')) {
    if (std::exchange(is_name, !is_name)) listed.emplace(part.begin(), part.end());
  }
  for (const std::string& text : onnx_cases() | std::views::values) tested.merge(OnnxScript(text).op_types);
  for (const std::string_view name : onnx::converters() | std::views::keys) {
    supported.emplace(name);
    EXPECT_TRUE(tested.contains(std::string(name))) << name;
  }
  EXPECT_EQ(listed, supported);
}

const std::string kConvolution = R"(
  input image float32[2, 3, 4, 5] = random(1)
  dynamic 0 2
  const w float32[6, 3, 1, 1] = random(2)
  hidden = Conv image w
  maps = Relu hidden
  output maps)";

TEST(Onnx, TheInterfaceKeepsItsNamesAndLayout) {
  const Module module = imported(kConvolution);
  EXPECT_EQ(interface_of(module.main().inputs()), "image: float32[?, 3, ?, 5]");
  EXPECT_EQ(interface_of(module.main().outputs()), "maps: float32[?, 6, ?, 5]");
  EXPECT_EQ(module.signatures.at(0).outputs.at(0).name, "maps");
  EXPECT_EQ(module.main().find("hidden")->producer()->code(), Code::CONV_2D);
  EXPECT_THAT(operators_of(imported(kConvolution, {.canonical = true})), HasSubstr("canonical.Conv2D"));
}

TEST(Onnx, ChannelsLastLeavesNoTranspose) {
  const Module module = imported(kConvolution, {.channels_last = true});
  EXPECT_EQ(interface_of(module.main().inputs()), "image: float32[?, ?, 5, 3]");
  EXPECT_EQ(operators_of(module), "CONV_2D RELU");
  const auto to_last = [](const Tensor& x) {
    return evaluate("input x: float32[?, ?, ?, ?] y = TRANSPOSE(x, [0, 2, 3, 1]) output y", {x});
  };
  const Tensor image = OnnxScript(kConvolution).inputs[0];
  EXPECT_TRUE(is_near(run(module, {to_last(image)})[0], to_last(run(imported(kConvolution), {image})[0])));
}

TEST(Onnx, DimensionsAreFixedByNameOrByPlace) {
  const auto outputs = [](const OnnxSettings& settings) {
    return interface_of(imported(kConvolution, settings).main().outputs());
  };
  EXPECT_EQ(outputs({.dimensions = {{"image0", 7}, {"image:2", 9}}}), "maps: float32[7, 6, 9, 5]");
  EXPECT_EQ(outputs({.single_batch = true}), "maps: float32[1, 6, ?, 5]");
  EXPECT_THAT(importing(kConvolution, {.dimensions = {{"batch", 1}}}),
              FailsWith(R"(there are "image0", "image2")"));
}

TEST(Onnx, AViewOfADynamicBatchIsOneReshape) {
  EXPECT_EQ(operators_of(imported(R"(input x float32[2, 3, 4] = 0
    dynamic 0
    r = Relu x
    batch = Shape x end=1
    target = Concat batch [-1] axis=0
    y = Reshape r target
    output y)")),
            "RELU RESHAPE");
}

TEST(Onnx, EverythingUnsupportedIsRefusedInOneList) {
  EXPECT_THAT(
      importing(R"(input x float32[1, 1, 2, 2] = 0
    input precise float64[1] = 0
    a = Sinh x
    b = Sinh a
    c = com.microsoft.FusedConv b
    d = Resize c coordinate_transformation_mode=tf_crop_and_resize
    f = Relu d novel=1
    g indices = MaxPool x kernel_shape=2,2
    h = Reshape indices [1]
    i = Reshape x [3]
    output f)"),
      testing::ThrowsMessage<Error>(
          AllOf(HasSubstr(R"(Sinh: the operator is not supported (2 nodes, first "a"))"),
                HasSubstr("com.microsoft.FusedConv: the operator is not supported"),
                HasSubstr(R"(Resize: coordinate_transformation_mode="tf_crop_and_resize" is not supported)"),
                HasSubstr(R"(Relu: the attribute "novel" is not supported)"),
                HasSubstr("MaxPool: an optional output is read"), HasSubstr("cannot be reshaped to [3]"),
                HasSubstr(R"(input "precise": the type float64 is not supported)"))));
}

TEST(Onnx, WhatCannotBeConvertedRightlyIsRefused) {
  const std::pair<const char*, const char*> cases[]{
      {"opset 5\n y = Relu x", "opset 5"},
      {"opset 99\n y = Relu x", "opset 99"},
      {"y = Relu nowhere", R"(no earlier node gives the tensor "nowhere")"},
      {"y = Relu y", "no earlier node"},
      {"input axes int64[1] = 0\n y = ReduceSum x axes", "'axes' must be a constant"},
      {"y mean = BatchNormalization x [1.0] [1.0] [1.0] [1.0]", "training mode"},
      {"y = Resize x _ [1.0,1.0,0.5,0.5] mode=linear coordinate_transformation_mode=align_corners",
       "runtimes disagree"},
      {"y = Einsum x equation=abcc->ab", "diagonal"},
      {"y = Conv x x strides=0,1", "'strides'"},
      {"y = MaxPool x kernel_shape=1,5000 dilations=1,2 pads=0,5000,0,5000", "cannot be lowered"},
      {"y = Add x 1", "mixes float32 and int64"},
      {"function Again v\n w = local.Again v\n end w\n y = local.Again x", "nested past the limit"},
  };
  for (const auto& [nodes, message] : cases)
    EXPECT_THAT(importing(formatted("input x float32[1, 1, 3, 3] = 0\n{}\noutput y", nodes)),
                FailsWith(message));
}

TEST(Onnx, AHugeConstantIsNotFolded) {
  const Module module = imported("zeros = ConstantOfShape [20000,20000]\n y = Add zeros 1.0\n output y");
  EXPECT_EQ(operators_of(module), "BROADCAST_TO ADD");
}

std::string with_external(std::string_view location, std::string_view offset = "8") {
  return formatted("input x float32[2000] = 1\n external w {} {} float32[2000] = 0\n y = Mul x w\n output y",
                   location, offset);
}

TEST(Onnx, ExternalDataIsUsedInPlace) {
  const Bytes weights = tensor("float32[2002] = random(1)").data;
  const OnnxSettings settings{.external_data = [&](const std::string&) { return weights; }};
  EXPECT_THAT(external_data_locations(OnnxScript(with_external("./data\\w.bin")).file),
              ElementsAre("data/w.bin"));
  const Module module = imported(with_external("w.bin"), settings);
  EXPECT_EQ(module.main().find("w")->data->data(), weights.data() + 8);

  EXPECT_THAT(importing(with_external("w.bin")), FailsWith(R"("w.bin", which is missing)"));
  EXPECT_THAT(importing(with_external("w.bin", "12"), settings), FailsWith("past the end"));
  EXPECT_THAT(importing(with_external("w.bin", "-8"), settings), FailsWith("the offset"));
}

TEST(Onnx, ExternalDataCannotLieOutsideTheFolder) {
  const OnnxSettings settings{.external_data = [](const std::string& location) {
    ADD_FAILURE() << location << " was asked for";
    return std::nullopt;
  }};
  for (const char* location :
       {"../w", "a/../../w", "/w", "..\\w", "\\\\share\\w", "C:w", "file:w", "%2E%2e/w", "."}) {
    const Bytes file = OnnxScript(with_external(location)).file;
    EXPECT_THAT([&] { external_data_locations(file); }, FailsWith("not inside the model's folder"));
    EXPECT_THAT([&] { import_onnx(file, settings); }, FailsWith("not inside the model's folder"));
  }
}

TEST(Onnx, ADamagedFileIsRefusedOrGivesAModelThatCanBeSaved) {
  Random random(11);
  int refused = 0;
  for (const std::string& text : onnx_cases() | std::views::values) {
    const Bytes file = OnnxScript(text).file;
    EXPECT_THAT([&] { import_onnx(file.slice(0, file.size() / 2)); }, FailsWith("cut short"));
    for (int trial = 0; trial < 40; ++trial) {
      std::vector<uint8_t> bytes(file.span().begin(), file.span().end());
      bytes[random.bits() % bytes.size()] =
          random.chance(0.5) ? random.integer(0, 9) : random.integer(0, 255);
      std::optional<Module> module;
      try {
        module = import_onnx(Bytes(bytes));
      } catch (const Error&) {
        ++refused;
      }
      if (module) EXPECT_NO_THROW(read_model(write_model(*module, Format::kCircle))) << text;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace circlet
