// The calls that measure one model against another.
#include "api/compare.h"

#include "api/task.h"
#include "quantize/compare/comparator.h"
#include "quantize/compare/report.h"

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
    const NamedArrays arrays = comparator_.take().to_arrays();
    return {arrays.begin(), arrays.end()};
  }

  void merge(const KeyedArrays& arrays) override {
    comparator_.merge(Tally::from_arrays({arrays.begin(), arrays.end()}));
  }

  Json finish(bool with_report) const {
    const Comparison comparison = comparator_.result();
    Json json{{"samples", comparison.samples},
              {"sqnr", comparison.sqnr},
              {"outputs", json_array(comparison.outputs, json_of_output)},
              {"layers", json_array(comparison.layers, json_of_layer)},
              {"diagnoses", json_of(comparison.diagnoses)}};
    if (with_report) json["report"] = html_report(comparison);
    if (const auto& accuracy = comparison.accuracy)
      json["accuracy"] = {{"first", accuracy->first}, {"second", accuracy->second}};
    return json;
  }

 private:
  std::shared_ptr<Model> other_;
  Comparator comparator_;
};

Json start_comparing(const Json& request) { return keep(std::make_shared<Comparing>(request)); }

Json finish_comparing(const Json& request) {
  return find<Comparing>(request.at("task"))->finish(request.value("report", false));
}

const Endpoint kCompareEndpoints[] = {{"startComparing", start_comparing},
                                      {"finishComparing", finish_comparing}};

}  // namespace

Json json_of(const std::vector<Diagnosis>& diagnoses) {
  return json_array(diagnoses, [](const Diagnosis& diagnosis) {
    Json json{{"problem", diagnosis.problem}, {"remedy", diagnosis.remedy}};
    if (!diagnosis.tensor.empty()) json["tensor"] = diagnosis.tensor;
    return json;
  });
}

}  // namespace circlet::api
