// The calls that measure one model against another.
#include "api/task.h"
#include "quantize/compare/comparator.h"

namespace circlet::api {
namespace {

Json json_of_metrics(const Metrics& metrics, Json json = Json::object()) {
  const std::pair<const char*, std::optional<double>> fields[] = {{"sqnr", metrics.sqnr},
                                                                  {"cosine", metrics.cosine},
                                                                  {"mae", metrics.mae},
                                                                  {"mse", metrics.mse},
                                                                  {"mape", metrics.mape},
                                                                  {"mpeir", metrics.mpeir},
                                                                  {"top1Match", metrics.top1_match},
                                                                  {"top5Match", metrics.top5_match}};
  for (const auto& [key, value] : fields) {
    if (value) json[key] = *value;
  }
  return json;
}

Json json_of_output(const OutputError& output) {
  Json json = json_of_metrics(output.metrics, {{"name", output.name}});
  json["parts"] = json_array(output.parts, [](const PartError& part) {
    return json_of_metrics(part.metrics, {{"name", part.name}});
  });
  return json;
}

Json json_of_layer(const LayerError& layer) {
  Json json{{"name", layer.name},
            {"operator", layer.operator_name},
            {"type", layer.type},
            {"accumulated", json_of_metrics(layer.accumulated)}};
  if (layer.own) json["own"] = json_of_metrics(*layer.own);
  return json;
}

class Comparing : public Task {
 public:
  explicit Comparing(const Json& request)
      : Task(request),
        other_(find<Model>(request.at("other"))),
        comparator_(model->module, other_->module,
                    request.at("layers") ? Comparator::Detail::kLayers : Comparator::Detail::kOutputs) {}

  void add(LabelledSample sample) override { comparator_.add(sample.inputs, sample.labels); }

  KeyedArrays take() override {
    KeyedArrays arrays;
    for (Tensor& array : comparator_.take().to_arrays()) arrays.emplace_back("", std::move(array));
    return arrays;
  }

  void merge(const KeyedArrays& arrays) override {
    comparator_.merge(Tally::from_arrays(std::vector(std::from_range, arrays | std::views::values)));
  }

  Json finish() const {
    const Comparison comparison = comparator_.result();
    Json json{{"samples", comparison.samples},
              {"sqnr", comparison.sqnr},
              {"outputs", json_array(comparison.outputs, json_of_output)},
              {"layers", json_array(comparison.layers, json_of_layer)},
              {"diagnoses", Json::array()}};
    if (const auto& accuracy = comparison.accuracy)
      json["accuracy"] = {{"first", accuracy->first}, {"second", accuracy->second}};
    return json;
  }

 private:
  std::shared_ptr<Model> other_;
  Comparator comparator_;
};

Json start_comparing(const Json& request) { return keep(std::make_shared<Comparing>(request)); }

Json finish_comparing(const Json& request) { return find<Comparing>(request.at("task"))->finish(); }

const Endpoint kCompareEndpoints[] = {{"startComparing", start_comparing},
                                      {"finishComparing", finish_comparing}};

}  // namespace
}  // namespace circlet::api
