#include "formats/circle/circle.h"

#include <flatbuffers/reflection_generated.h>

#include "formats/circle/archive.h"
#include "formats/circle/tflite_rules.h"
#include "formats/model_file.h"
#include "harness/models.h"
#include "support/random.h"

namespace circlet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// All that both formats can hold besides plain operators.
constexpr std::string_view kEverything = R"(circlet 1
description "made by hand"

graph "main" {debug_metadata_index=70000}
input x: float32[?, 4]{min=-1, max=2, stored_shape=[3, 4]}
input any: variant[*]{variants=[int32[2], float32[*]]}
const w: int4[2, 4]{block_size=2, block_scales=s: float16[2, 2] = [1, 2, 3, 4], block_zero_points=z: int8[2, 2] = [0, 1, 0, 1]} = [1, 2, 3, 4, -1, -2, -3, -8]
y: float32[?, 2] = FULLY_CONNECTED(x, w, _, keep_num_dims=true) {version=12, debug_metadata_index=3}
variable state: int16[1, 2]{scale=0.5, zero_point=0}
const sparse: float32[2, 2]{traversal_order=[0, 1], levels=[2, [[0, 1, 2], [1, 0]]]} = [5, 6]
const words: string[2] = ["a", ""]
const empty: float32[1, 0, 1] = []
tensor inner: int8[]{scale=0.25, zero_point=-3, custom=hex"0102"}
a: float16[2], b: complex64[1] = "Mine"(y, state, sparse, words, empty) {custom_options=hex"ff00", intermediates=[inner], mutating_variable_inputs=[false, true]}
output b, a
order [1, 0, 3, 2, 4, 5, 6, 7, 8, 9, 10]

graph "other"
input p: bool[]
output p
signature "second" {graph=1, inputs={q=0}, outputs={r=0}}
signature "first" {graph=0, inputs={list=1, picture=0}, outputs={half=1}}
metadata "note" = "text"
metadata _ = hex"80"
)";

Module through(const Module& module, Format format) { return read_model(write_model(module, format)); }

const schema::Model& tables_of(const Bytes& file) { return *schema::GetModel(file.data()); }

TEST(CircleFile, NothingIsLostInEitherFormat) {
  for (const Format format : {Format::kCircle, Format::kTflite, Format::kText}) {
    EXPECT_EQ(print_text(through(parse_text(kEverything), format)), kEverything) << name_of(format);
  }
}

TEST(CircleFile, TfliteHasItsOwnSlotAndTag) {
  const auto debug_index = [](const Bytes& file, int slot) {
    return reinterpret_cast<const flatbuffers::Table*>(tables_of(file).subgraphs()->Get(0))
        ->GetField<int>(4 + 2 * slot, -1);
  };
  const auto blockwise_tag = [](const Bytes& file) {
    return std::to_underlying(
        tables_of(file).subgraphs()->Get(0)->tensors()->Get(3)->quantization()->details_type());
  };
  const Bytes circle = write_model(parse_text(kEverything), Format::kCircle);
  const Bytes tflite = write_model(parse_text(kEverything), Format::kTflite);
  EXPECT_EQ(debug_index(circle, 6), 70000);
  EXPECT_EQ(debug_index(tflite, 5), 70000);
  EXPECT_EQ(blockwise_tag(circle), 3);
  EXPECT_EQ(blockwise_tag(tflite), 2);
  EXPECT_EQ(tables_of(tflite).version(), 3);
}

TEST(CircleFile, CircleOnlyTensorsSurviveAndAreRefusedInTflite) {
  const std::string text = R"(circlet 1
input x: mxfp4[4]{mx_axis=0}
const g: ggml_q8_0[1, 32] = hex")" +
                           std::string(68, '1') + R"("
const h: int8[100]{huffman_coded=true} = hex"0102"
const u: uint4[3] = [15, 0, 1]
y: float32[4] = RMS_NORM(x, g)
output y, h, u
)";
  const Module module = parse_text(text);
  EXPECT_EQ(print_text(through(module, Format::kCircle)), print_text(module));
  for (const char* part : {"mxfp4", "ggml_q8_0", "Huffman", "uint4", "RMS_NORM", "--lower_for_tflite"}) {
    EXPECT_THAT([&] { write_model(module, Format::kTflite); }, FailsWith(part));
  }
}

TEST(CircleFile, EveryOperatorKeepsEveryOption) {
  Module module = parse_text("graph \"main\" input x: float32[1] graph \"a\" graph \"b\"");
  for (const Code code : schema::EnumValuesBuiltinOperator()) {
    if (code == Code::PLACEHOLDER_FOR_GREATER_OP_CODES || code == Code::CAST) continue;
    Operation operation(code);
    for (const OptionField& field : operation.options.table().fields) {
      const int64_t other = field.initial == Option(int64_t{1}) ? 0 : 1;
      const std::array<Option, 6> by_kind{
          other, other, 0.5F, "text", std::vector<int64_t>{1, 1}, std::vector<float>{1.5}};
      operation.options.set(field.name, by_kind[std::to_underlying(field.kind)]);
    }
    module.main().add_node(operation, {}, {});
  }
  const Module read = parse_text(print_text(through(module, Format::kCircle)));
  EXPECT_EQ(read.operator_count(), 216);
  auto next = read.main().nodes().begin();
  for (const Node& node : module.main().nodes()) {
    EXPECT_EQ(next->opcode, node.opcode);
    EXPECT_EQ(next++->options, node.options) << node.opcode.name();
  }
}

TEST(CircleFile, LargeDataIsAlignedSharedAndMayLieOutsideTheFlatBuffer) {
  const Module module = parse_text(
      "const a: int8[5001] = random(1) const b: float32[2000] = random(2) const c: int8[1] = 3"
      " const twin: int8[5001] = random(1) output a, b, c, twin");
  for (const bool outside : {false, true}) {
    const Bytes file = concatenate(write_circle(module, outside ? 0 : INT32_MAX));
    EXPECT_EQ(print_text(read_model(file)), print_text(module));
    ASSERT_EQ(tables_of(file).buffers()->size(), 4);
    for (const int index : {1, 2, 3}) {
      const schema::Buffer& buffer = *tables_of(file).buffers()->Get(index);
      EXPECT_EQ(buffer.data() == nullptr, outside && index != 3);
      EXPECT_EQ((buffer.data() ? buffer.data()->data() - file.data() : buffer.offset()) % 16, 0);
    }
    EXPECT_THAT([&] { read_model(file.slice(0, file.size() - 100)); }, FailsWith("cut off"));
  }
}

TEST(CircleFile, AnAppendedZipMovesWithTheEndOfTheModel) {
  // One empty member "a", by the zip specification: local header, directory entry, end record.
  const std::string zip = std::string("PK\3\4") + std::string(22, 0) + std::string("\1\0\0\0a", 5) +
                          "PK\1\2" + std::string(24, 0) + '\1' + std::string(17, 0) + "aPK\5\6" +
                          std::string("\0\0\0\0\1\0\1\0\x2f\0\0\0\x1f\0\0\0\0\0", 18);
  Module module = parse_text("input x: float32[1] output x");
  module.archive = Bytes::copy_of(zip);
  const Bytes file = write_model(module, Format::kTflite);
  const size_t start = file.size() - zip.size();
  const auto offset_at = [&](size_t position) {
    return flatbuffers::ReadScalar<uint32_t>(file.data() + start + position);
  };
  EXPECT_EQ(offset_at(31 + 42), start);
  EXPECT_EQ(offset_at(78 + 16), start + 31);
  EXPECT_EQ(read_model(file).archive.text(), zip);
}

// A model of one operator, as an old or careless writer might make it.
Bytes one_operator(
    int8_t narrow_code, Code wide_code,
    const std::function<flatbuffers::Offset<void>(flatbuffers::FlatBufferBuilder&)>& options = {},
    schema::BuiltinOptions tag = {}) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector codes{schema::CreateOperatorCode(builder, narrow_code, 0, 1, wide_code)};
  const std::vector operators{schema::CreateOperator(builder, 0, 0, 0, tag, options ? options(builder) : 0)};
  const std::vector subgraphs{schema::CreateSubGraphDirect(builder, nullptr, nullptr, nullptr, &operators)};
  builder.Finish(schema::CreateModelDirect(builder, 0, &codes, &subgraphs), kCircleIdentifier);
  return Bytes::copy_of({builder.GetBufferPointer(), builder.GetSize()});
}

TEST(CircleFile, TheOperatorCodeMayBeInEitherField) {
  const auto code_of = [](int8_t narrow, Code wide) {
    return read_model(one_operator(narrow, wide)).main().nodes().front().code();
  };
  EXPECT_EQ(code_of(static_cast<int8_t>(254), Code::ADD), Code::INSTANCE_NORM);
  EXPECT_EQ(code_of(0, Code::CONV_2D), Code::CONV_2D);
  EXPECT_EQ(code_of(127, Code::GELU), Code::GELU);
  EXPECT_THAT([&] { code_of(127, static_cast<Code>(300)); },
              FailsWith("operator 0: operator code 300 is unknown"));
}

TEST(CircleFile, SeedsOfCircle04Have32Bits) {
  const auto narrow_seeds = [](flatbuffers::FlatBufferBuilder& builder) {
    builder.CreateString("what follows the table");
    const auto start = builder.StartTable();
    builder.AddElement<int32_t>(6, -7);
    builder.AddElement<int32_t>(4, 5);
    return flatbuffers::Offset<void>(builder.EndTable(start));
  };
  const Module module = read_model(
      one_operator(127, Code::RANDOM_STANDARD_NORMAL, narrow_seeds, schema::BuiltinOptions::RandomOptions));
  EXPECT_THAT(print_text(module), HasSubstr("seed=5, seed2=-7"));
}

TEST(CircleFile, AConvolutionWithoutBiasGetsZerosInTfliteOnly) {
  const Module module = parse_text(R"(
    input x: int8[1, 1, 1, 1]{scale=0.5}
    const w: int8[2, 1, 1, 1]{scale=[2, 4]} = 1
    y: int8[1, 1, 1, 2]{scale=1} = CONV_2D(x, w)
    output y)");
  const Module circle = through(module, Format::kCircle);
  EXPECT_THAT(circle.main().nodes().front().operands(),
              ElementsAre(testing::NotNull(), testing::NotNull(), nullptr));
  EXPECT_EQ(through(module, Format::kTflite).main().nodes().front().operand(2)->constant(),
            tensor("int32[2]{scale=[1, 2]} = 0"));
}

TEST(CircleFile, ADepthwiseBiasAlongAxis3IsReadAlongAxis0) {
  Module module = parse_text("const bias: int32[2]{scale=[1, 2]} = [3, 4] output bias");
  module.main().outputs()[0]->type.quantization.axis = 3;
  const Module read = through(module, Format::kTflite);
  EXPECT_THAT(read.main().outputs()[0]->constant().reals(), ElementsAre(3, 8));
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("\"bias\"")));
}

TEST(CircleFile, EqualConstantOutputsKeepTheirNamesAndOrder) {
  const Module module = parse_text("const c = [1, 1] const b = [2, 2] const a = [1, 1] output a, b, c");
  for (const Format format : {Format::kCircle, Format::kTflite})
    EXPECT_THAT(print_text(through(module, format)), HasSubstr("output a, b, c"));
}

TEST(CircleFile, ADynamicReshapeStaysDynamic) {
  const Module module =
      through(parse_text("input x: float32[?, 4, 6] y = RESHAPE(x, [-1, 6]) output y"), Format::kCircle);
  EXPECT_EQ(module.main().outputs()[0]->shape(), (Shape{kDynamic, 6}));
}

TEST(CircleFile, DamageGivesAnErrorOrAModel) {
  const Bytes file = write_model(parse_text(kEverything), Format::kTflite);
  Random random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<uint8_t> damaged(file.data(), file.data() + file.size());
    damaged[random.integer(8, file.size() - 1)] = random.integer(0, 255);
    try {
      write_model(parse_text(print_text(read_model(Bytes(damaged)))), Format::kCircle);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(TfliteVersion, FollowsTypesAndOptions) {
  const auto version = [](std::string_view type, std::string_view call) {
    return tflite_version(
        parse_text(formatted("input x: {0} input q: int8[1, 1, 1, 2]{{scale=1}} y: {0} = {1}", type, call))
            .main()
            .nodes()
            .back());
  };
  EXPECT_EQ(version("float32[1, 1, 1, 2]", "CONV_2D(x, x)"), 1);
  EXPECT_EQ(version("float32[1, 1, 1, 2]", "CONV_2D(x, q)"), 2);
  EXPECT_EQ(version("int8[1, 1, 1, 2]", "CONV_2D(x, q)"), 3);
  EXPECT_EQ(version("int8[1, 1, 1, 4]", "CONV_2D(x, q)"), 6);
  EXPECT_EQ(version("float32[1]", "DEPTHWISE_CONV_2D(x, x, dilation_h_factor=2)"), 2);
  EXPECT_EQ(version("float32[1]", "FULLY_CONNECTED(x, x, keep_num_dims=true)"), 5);
  EXPECT_EQ(version("float32[1]", "TRANSPOSE_CONV(x, x, x, x, fused_activation_function=RELU)"), 4);
  EXPECT_EQ(version("float32[1, 1, 1, 1, 1]", "TRANSPOSE(x, x)"), 4);
  EXPECT_EQ(version("int16[1]", "SOFTMAX(x)"), 3);
  EXPECT_EQ(version("float32[1]", "BROADCAST_TO(x, x)"), 2);
}

TEST(ModelFile, OtherFilesAreCalledWhatTheyAre) {
  const auto opening = [](std::string_view start) { return [=] { read_model(Bytes::copy_of(start)); }; };
  EXPECT_THAT(opening(""), FailsWith("empty"));
  EXPECT_THAT(opening("\n<!DOCTYPE html>"), FailsWith("web page"));
  EXPECT_THAT(opening("version https://git-lfs.github.com/spec/v1"), FailsWith("Git LFS pointer"));
  EXPECT_THAT(opening("PK\3\4.....model/data.pkl"), FailsWith("PyTorch"));
  EXPECT_THAT(opening("PK\3\4.....metadata.json"), FailsWith("Keras"));
  EXPECT_THAT(opening("PK\3\4.....input0.npy"), FailsWith("NumPy"));
  EXPECT_THAT(opening("\x89HDF\r\n"), FailsWith("Keras"));
  EXPECT_THAT(opening("\1\2\3\4"), FailsWith("no kind of file"));
  EXPECT_THAT(opening("\x18\1\1\1CIR0"), FailsWith("cut off"));
}

}  // namespace
}  // namespace circlet
