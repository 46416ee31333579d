#include "conformance/shared.h"

#include "formats/model_file.h"

namespace circlet {
namespace {

std::string trusted_outputs(const nlohmann::json& entry) {
  const nlohmann::json trust = entry.contains("trust") ? entry["trust"] : "one";
  if (entry["oracle"].is_null() || trust.is_null()) return "";
  return trust == "tflite" ? "outputs_tflite.npz" : "outputs.npz";
}

bool has_integer_weights(const Module& module) {
  return std::ranges::any_of(module.main().values(), [](const Value& value) {
    return value.is_constant() && value.type.is_quantized();
  });
}

}  // namespace

std::filesystem::path shared_path(std::string_view relative) { return source_path("../shared") / relative; }

Module read_shared_model(std::string_view relative) { return read_model(read_file(shared_path(relative))); }

nlohmann::json read_shared_json(std::string_view relative) {
  return nlohmann::json::parse(read_file(shared_path(relative)).text());
}

std::vector<Tensor> SharedModel::outputs() const {
  // The stored result comes from ONE swapping the two matrices, and so reading past the end of the input.
  // This one is NumPy's, by the formula.
  if (name == "GRU_000")
    return {tensor("float32[1, 1, 4] = [0.00602023, -1.2781551, -0.18906792, -0.5767635]")};
  return read_numbered(folder + "/" + outputs_file, "output");
}

const std::vector<SharedModel>& corpus_models() {
  static const std::vector<SharedModel> models = [] {
    std::vector<SharedModel> listed;
    for (const nlohmann::json& entry : read_shared_json("corpus/ops/index.json")) {
      const std::string name = entry["name"];
      listed.push_back({name, "corpus/ops/" + name, trusted_outputs(entry)});
    }
    return listed;
  }();
  return models;
}

const std::vector<SharedModel>& real_models() {
  static const std::vector<SharedModel> models = [] {
    std::vector<SharedModel> found;
    for (const auto& entry : std::filesystem::directory_iterator(shared_path("real/models"))) {
      const std::string name = entry.path().filename();
      found.push_back({name, "real/models/" + name, "outputs.npz"});
    }
    std::ranges::sort(found, {}, &SharedModel::name);
    return found;
  }();
  return models;
}

const SharedModel& corpus_model(std::string_view name) {
  const auto found = std::ranges::find(corpus_models(), name, &SharedModel::name);
  require(found != corpus_models().end(), "the corpus has no model {}", name);
  return *found;
}

testing::AssertionResult conforms(const Module& module, const std::vector<Tensor>& actual,
                                  const std::vector<Tensor>& expected) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " outputs for " << expected.size();
  const double float_tolerance = has_integer_weights(module) ? 1e-3 : 1e-4;
  for (size_t i = 0; i < actual.size(); ++i) {
    const Type& type = actual[i].type;
    const double tolerance = is_float(type.element) ? float_tolerance : type.is_quantized() ? 2 : 0;
    if (auto result = is_near(actual[i], expected[i], tolerance); !result)
      return result << "\nin output " << i;
  }
  return testing::AssertionSuccess();
}

std::vector<std::vector<Tensor>> cifar_pictures(std::string_view part) {
  const Type type{Element::FLOAT32, {1, 32, 32, 3}};
  const std::vector<float> pixels =
      read_npz(formatted("real/data/cifar10_{}.npz", part)).at("input0").reals();
  std::vector<std::vector<Tensor>> samples;
  for (std::span rest(pixels); !rest.empty(); rest = rest.subspan(type.shape.count()))
    samples.push_back({Tensor::from_reals(type, rest.first(type.shape.count()))});
  return samples;
}

}  // namespace circlet
