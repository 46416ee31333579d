#include "formats/file_kind.h"

#include <algorithm>

#include "formats/circle/circle.h"

namespace circlet {
namespace {

constexpr std::string_view kExportIt = "export the model to ONNX, or to Circle with TICO";
constexpr std::string_view kIsData = "it is not a model, but can be given as data";
constexpr FileKind kPyTorchFile{"a PyTorch or pickle file", kExportIt};
constexpr FileKind kPicture{"a picture", kIsData};
constexpr FileKind kUtf16Text{"UTF-16 text", "save it as UTF-8"};

constexpr std::pair<std::string_view, FileKind> kKindsByStart[]{
    {"<", {"a web page", "download the file itself, not the HTML page that shows it"}},
    {"version https://git-lfs", {"a Git LFS pointer", "run `git lfs pull` to get the file itself"}},
    {"\x80\x02", kPyTorchFile},
    {"\x80\x03", kPyTorchFile},
    {"\x80\x04", kPyTorchFile},
    {"\x80\x05", kPyTorchFile},
    {"\x89HDF", {"an HDF5 file", "convert a Keras model to TFLite, and give a data set as data"}},
    {"\x93NUMPY", {"a NumPy array", kIsData}},
    {"\x89PNG", kPicture},
    {"\xff\xd8\xff", kPicture},
    {"\x1f\x8b", {"a gzip archive", "unpack it first"}},
    {"GGUF", {"a GGUF file, with weights but no graph", kExportIt}},
    {"{", {"a JSON file", "run a recipe with `circlet build`"}},
    {"[", {"a configuration file", "run it with `circlet build`"}},
    {"\xff\xfe", kUtf16Text},
    {"\xfe\xff", kUtf16Text},
};

// A zip file starts with the name of its first member.
FileKind kind_of_zip(std::string_view head) {
  if (head.contains(".npy")) return {"a NumPy archive", kIsData};
  if (head.contains("data.pkl") || head.contains("/data/") || head.contains("archive")) return kPyTorchFile;
  if (head.contains("metadata.json") || head.contains("config.json"))
    return {"a Keras model", "convert it to TFLite"};
  return {"a zip archive", "unpack it, and open the model inside"};
}

}  // namespace

FileKind file_kind(const Bytes& file) {
  const std::string_view head = file.text().substr(0, 512);
  const auto has_at = [&](size_t offset, std::string_view text) {
    return head.size() > offset && head.substr(offset).starts_with(text);
  };
  if (head.empty()) return {"an empty file", "download or export it again"};
  if (has_at(4, kCircleIdentifier)) return {"a Circle model", "", Format::kCircle};
  if (has_at(4, kTfliteIdentifier)) return {"a TFLite model", "", Format::kTflite};
  if (has_at(0, "PK\3\4")) return kind_of_zip(head);
  if (has_at(7, {"\0{\"", 3})) return {"a safetensors file, with weights but no graph", kExportIt};
  // Protobuf has no signature, but writers put field 1, the small varint ir_version, first.
  if (head.size() > 2 && head[0] == 0x08 && static_cast<uint8_t>(head[1]) < 0x40)
    return {"an ONNX model", "", Format::kOnnx};

  for (const auto& [start, kind] : kKindsByStart) {
    if (has_at(head.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), start)) return kind;
  }
  const auto is_binary = [](uint8_t c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  if (std::ranges::none_of(head, is_binary)) return {"text", "", Format::kText};
  return {"no kind of file that Circlet knows", "it opens Circle, TFLite, ONNX and .cir models"};
}

}  // namespace circlet
