// The calls that read, cut and write models.
#include "api/model.h"

#include <deque>

#include "formats/onnx/onnx.h"
#include "formats/text.h"
#include "ir/summary.h"

namespace circlet::api {
namespace {

// A file that is handed out piece by piece, so that the weights are never copied whole.
struct SavedFile : Object {
  std::deque<Bytes> pieces;
};

Json json_of_values(const std::vector<Value*>& values) {
  return json_array(values, [](const Value* value) { return json_of(*value); });
}

Format format_from(const Json& name) {
  for (const Format format : {Format::kCircle, Format::kTflite, Format::kText}) {
    if (name == name_of(format)) return format;
  }
  fail("a model is saved as circle, tflite or cir, not as {}", name.dump());
}

// From its first bytes, so that a large file of another kind is named before it is read.
Json refuse_as_model(const Json& request) {
  detect_format(bytes_from(request.at("head")));
  return nullptr;
}

Json external_files(const Json& request) {
  const Bytes file = bytes_from(request.at("file"));
  return detect_format(file) == Format::kOnnx ? Json(external_data_locations(file)) : Json::array();
}

OnnxSettings onnx_settings_from(const Json& request) {
  OnnxSettings settings;
  settings.external_data = [&](const std::string& location) {
    return bytes_from(request.at("external").at(location));
  };
  const Json& json = request.at("settings");
  read_setting(json, "dimensions", settings.dimensions);
  read_setting(json, "singleBatch", settings.single_batch);
  read_setting(json, "channelsLast", settings.channels_last);
  read_setting(json, "canonical", settings.canonical);
  return settings;
}

Json open_model(const Json& request) {
  const Bytes file = bytes_from(request.at("file"));
  const Format format = detect_format(file);
  return keep_model(
      format == Format::kOnnx ? import_onnx(file, onnx_settings_from(request)) : read_model(file), format);
}

Json edit_model(const Json& request) {
  const auto model = model_from(request);
  return keep_model(parse_text(bytes_from(request.at("text")).text(), &model->module), model->format);
}

Json extract_model(const Json& request) {
  const auto model = model_from(request);
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  read_setting(request, "inputs", inputs);
  read_setting(request, "outputs", outputs);
  return keep_model(extract(model->module, inputs, outputs), model->format);
}

Json inspect_model(const Json& request) {
  const auto model = model_from(request);
  const Module& module = model->module;
  const Summary summary = summarize(module);
  Json json;
  json["format"] = name_of(model->format);
  json["inputs"] = json_of_values(module.main().inputs());
  json["outputs"] = json_of_values(module.main().outputs());
  json["subgraphs"] = module.graphs.size();
  json["operatorCount"] = module.operator_count();
  json["operators"] = summary.operator_counts;
  json["weightBytes"] = summary.weight_bytes;
  json["multiplyAdds"] = summary.multiply_adds;
  json["peakActivationBytes"] = summary.peak_activation_bytes;
  json["signatures"] =
      json_array(module.signatures, [](const Signature& signature) { return signature.key; });
  json["metadata"] = json_array(module.metadata, [](const Metadata& entry) { return entry.name; });
  json["warnings"] = module.warnings;
  return json;
}

Json view_model(const Json& request) {
  return json_of(Bytes::copy_of(print_view(model_from(request)->module)));
}

Json save_model(const Json& request) {
  const auto file = std::make_shared<SavedFile>();
  uint64_t size = 0;
  for (Bytes& piece : write_pieces(model_from(request)->module, format_from(request.at("format")))) {
    size += file->pieces.emplace_back(std::move(piece)).size();
  }
  return {{"file", keep(file)}, {"size", size}};
}

Json next_piece(const Json& request) {
  constexpr size_t kPieceBytes = 4 << 20;
  auto& pieces = find<SavedFile>(request.at("file"))->pieces;
  std::vector<uint8_t> bytes;
  while (!pieces.empty() && bytes.size() < kPieceBytes) {
    Bytes& piece = pieces.front();
    const size_t count = std::min(piece.size(), kPieceBytes - bytes.size());
    bytes.insert(bytes.end(), piece.data(), piece.data() + count);
    piece = piece.slice(count, piece.size() - count);
    if (piece.empty()) pieces.pop_front();
  }
  return json_of(Bytes(std::move(bytes)));
}

const Endpoint kModelEndpoints[] = {
    {"refuseAsModel", refuse_as_model},
    {"externalFiles", external_files},
    {"open", open_model},
    {"edit", edit_model},
    {"extract", extract_model},
    {"inspect", inspect_model},
    {"view", view_model},
    {"save", save_model},
    {"nextPiece", next_piece},
};

}  // namespace

std::shared_ptr<Model> model_from(const Json& request) { return find<Model>(request.at("model")); }

Json keep_model(Module module, Format format) {
  Json json;
  json["format"] = name_of(format);
  json["inputs"] = json_of_values(module.main().inputs());
  json["outputs"] = json_of_values(module.main().outputs());
  json["warnings"] = module.warnings;
  json["handle"] = keep(std::make_shared<Model>(std::move(module), format));
  return json;
}

Json json_of(const Value& value) {
  Json json{{"name", value.name}, {"type", name_of(value.type.element)}, {"shape", value.shape()}};
  const Quantization& grid = value.type.quantization;
  if (!grid.scale.empty()) {
    std::vector<int64_t> zero_points;
    for (size_t channel = 0; channel < grid.scale.size(); ++channel)
      zero_points.push_back(grid.zero_point_at(channel));
    json["quantization"] = {{"scales", grid.scale}, {"zeroPoints", zero_points}, {"axis", grid.axis}};
  }
  return json;
}

}  // namespace circlet::api
