#include "formats/model_file.h"

#include <algorithm>
#include <array>

#include "formats/circle/circle.h"
#include "formats/text.h"
#include "support/text.h"

namespace circlet {
namespace {

using namespace std::string_view_literals;

// Files that are taken for models, by how they start.
struct Impostor {
  std::string_view start;
  std::string_view explanation;
};

constexpr std::string_view kWebPage =
    "a web page, not a model; download the file itself, not the page that shows it";
constexpr std::string_view kPicture = "a picture, not a model; give pictures as data";
constexpr std::string_view kUtf16 = "UTF-16 text; save it as UTF-8";
constexpr std::array<Impostor, 14> kImpostors{{
    {"<", kWebPage},
    {"version https://git-lfs", "a Git LFS pointer, not the model itself; run `git lfs pull`"},
    {"\x80\x02", "a PyTorch or pickle file; export the model to ONNX, or to Circle with TICO"},
    {"\x80\x04", "a pickle file; export the model to ONNX or TFLite"},
    {"\x89HDF",
     "an HDF5 file, a Keras model or a data set; convert a Keras model to TFLite, and give a data set as "
     "data"},
    {"\x93NUMPY", "a NumPy array, not a model; give it as data"},
    {"\x89PNG", kPicture},
    {"\xff\xd8\xff", kPicture},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"GGUF", "a GGUF file, which holds weights but no graph; export the model to ONNX"},
    {"{", "JSON, not a model; run a recipe with `circlet build`"},
    {"[", "a configuration file, not a model; run it with `circlet build`"},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
}};

// A zip file starts with the name of its first member.
std::string_view explain_zip(std::string_view head) {
  if (head.contains("data.pkl") || head.contains("/data/") || head.contains("archive"))
    return "a PyTorch file; export the model to ONNX, or to Circle with TICO";
  if (head.contains("metadata.json") || head.contains("config.json"))
    return "a Keras model; convert it to TFLite";
  if (head.contains(".npy")) return "a NumPy archive, not a model; give it as data";
  return "a zip archive; unpack it, and open the model inside";
}

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](uint8_t c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

}  // namespace

std::string_view name_of(Format format) {
  return std::array{"circle"sv, "tflite"sv, "onnx"sv, "cir"sv}[std::to_underlying(format)];
}

Format detect_format(const Bytes& file) {
  require(!file.empty(), "the file is empty");
  const std::string_view head = file.text().substr(0, 512);
  const std::string_view identifier = head.size() >= 8 ? head.substr(4, 4) : "";
  if (identifier == kCircleIdentifier) return Format::kCircle;
  if (identifier == kTfliteIdentifier) return Format::kTflite;
  // Protobuf has no signature, but writers put field 1, the small varint ir_version, first.
  if (head.size() > 2 && head[0] == 0x08 && static_cast<uint8_t>(head[1]) < 0x40) return Format::kOnnx;

  if (head.starts_with("PK\3\4")) fail("this is {}", explain_zip(head));
  if (head.size() > 10 && head.substr(8).starts_with("{\"") && head[7] == 0) {
    fail("this is a safetensors file, which holds weights but no graph; export the model to ONNX");
  }
  const std::string_view trimmed =
      head.substr(std::min(head.size(), head.find_first_not_of(" \t\r\n\xEF\xBB\xBF")));
  for (const auto& [start, explanation] : kImpostors) {
    if (trimmed.starts_with(start)) fail("this is {}", explanation);
  }
  require(is_text(head), "this is not a Circle, TFLite, ONNX or .cir model");
  return Format::kText;
}

Module read_model(const Bytes& file) {
  const Format format = detect_format(file);
  require(format != Format::kOnnx, "this is an ONNX model, which has to be imported");
  return format == Format::kText ? parse_text(file.text()) : read_circle(file);
}

Bytes write_model(const Module& module, Format format) {
  require(format != Format::kOnnx,
          "Circlet reads ONNX but does not write it; save as .circle, .tflite or .cir");
  if (format != Format::kText) return format == Format::kCircle ? write_circle(module) : write_tflite(module);
  const auto text = std::make_shared<const std::string>(print_text(module));
  return {text, {reinterpret_cast<const uint8_t*>(text->data()), text->size()}};
}

}  // namespace circlet
