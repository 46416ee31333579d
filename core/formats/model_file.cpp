#include "formats/model_file.h"

#include <array>

#include "formats/circle/circle.h"
#include "formats/file_kind.h"
#include "formats/onnx/onnx.h"
#include "formats/text.h"

namespace circlet {

std::string_view name_of(Format format) {
  return std::array<std::string_view, 4>{"circle", "tflite", "onnx", "cir"}[std::to_underlying(format)];
}

Format detect_format(const Bytes& file) {
  const FileKind kind = file_kind(file);
  require(kind.format.has_value(), "this is {}; {}", kind.description, kind.remedy);
  return *kind.format;
}

Module read_model(const Bytes& file) {
  const Format format = detect_format(file);
  if (format == Format::kOnnx) return import_onnx(file);
  return format == Format::kText ? parse_text(file.text()) : read_circle(file);
}

std::vector<Bytes> write_pieces(const Module& module, Format format) {
  require(format != Format::kOnnx,
          "Circlet reads ONNX but does not write it; save as .circle, .tflite or .cir");
  if (format != Format::kText) return format == Format::kCircle ? write_circle(module) : write_tflite(module);
  const auto text = std::make_shared<const std::string>(print_text(module));
  return {Bytes(text, {reinterpret_cast<const uint8_t*>(text->data()), text->size()})};
}

Bytes write_model(const Module& module, Format format) { return concatenate(write_pieces(module, format)); }

}  // namespace circlet
