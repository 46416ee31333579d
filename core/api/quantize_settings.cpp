#include "api/quantize_settings.h"

#include <algorithm>

#include "support/text.h"

namespace circlet::api {
namespace {

// The names of an enum's values, in their order.
using Names = std::initializer_list<std::string_view>;
const Names kGranularities{"channel", "layer"};
const Names kRoundings{"nearest", "gptq"};
const Names kTargets{"any", "one", "litert", "tflite-micro"};
const Names kRangeMethods{"auto", "minmax", "percentile", "moving-average", "element-percentile",
                          "mse",  "entropy"};

template <class Enum>
void read_choice(const Json& settings, const char* key, Names names, Enum& setting) {
  if (!settings.contains(key)) return;
  const Json& name = settings[key];
  const auto* found =
      name.is_string() ? std::ranges::find(names, lower_case(name.get<std::string>())) : names.end();
  require(found != names.end(), "{} must be {}, not {}", key, join(names, " or "), name.dump());
  setting = static_cast<Enum>(found - names.begin());
}

void read_element(const Json& settings, const char* key, std::optional<Element>& setting) {
  if (settings.contains(key)) setting = element_from(settings[key]);
}

void read_elements(const Json& settings, const char* key, std::vector<Element>& setting) {
  if (!settings.contains(key)) return;
  setting.clear();
  for (const Json& name : settings[key]) setting.push_back(element_from(name));
}

std::vector<std::string> names_from(const Json& names) {
  const Json list = names.is_array() ? names : Json::array({names});
  require(std::ranges::all_of(list, &Json::is_string), "{} is not a tensor's name, or a list of them",
          names.dump());
  return list;
}

LayerSettings layer_from(const Json& entry) {
  require(entry.contains("name") || entry.contains("names"), R"(it has no "name" or "names")");
  require(entry.contains("dtype"), R"(it has no "dtype")");
  LayerSettings layer{.names = names_from(entry[entry.contains("name") ? "name" : "names"]),
                      .activations = element_from(entry["dtype"])};
  read_choice(entry, "granularity", kGranularities, layer.granularity);
  read_element(entry, "weights", layer.weights);
  if (entry.contains("alternate")) {
    for (const auto& [label, names] : entry["alternate"].items()) layer.alternates[label] = names_from(names);
  }
  return layer;
}

void read_qconf(const Json& qconf, QuantizeSettings& settings) {
  read_element(qconf, "default_quantization_dtype", settings.activations);
  read_choice(qconf, "default_granularity", kGranularities, settings.granularity);
  require(qconf.contains("layers") && qconf["layers"].is_array(), R"(it has no list of "layers")");
  for (const Json& entry : qconf["layers"]) {
    const auto place = [&] { return formatted("entry {}", settings.layers.size() + 1); };
    settings.layers.push_back(in_context(place, [&] { return layer_from(entry); }));
  }
}

RangeSettings ranges_from(const Json& json, RangeSettings ranges) {
  read_setting(json, "minPercentile", ranges.min_percentile);
  read_setting(json, "maxPercentile", ranges.max_percentile);
  read_setting(json, "movingAverageBatch", ranges.moving_average_batch);
  read_setting(json, "movingAverageConstant", ranges.moving_average_constant);
  // A method's parameters ask for that method.
  if (json.contains("movingAverageBatch") || json.contains("movingAverageConstant"))
    ranges.method = RangeMethod::kMovingAverage;
  if (json.contains("minPercentile") || json.contains("maxPercentile"))
    ranges.method = RangeMethod::kPercentile;
  read_choice(json, "ranges", kRangeMethods, ranges.method);
  return ranges;
}

void read_types(const Json& json, QuantizeSettings& settings) {
  if (json.contains("config"))
    in_context([] { return "qconf"; }, [&] { read_qconf(json["config"], settings); });
  read_element(json, "dtype", settings.activations);
  read_element(json, "weights", settings.weights);
  read_choice(json, "granularity", kGranularities, settings.granularity);
  read_choice(json, "runtime", kTargets, settings.target);
}

}  // namespace

QuantizeSettings quantize_settings_from(const Json& request) {
  const Json& json = request.at("settings");
  QuantizeSettings settings;
  read_types(json, settings);
  if (json.value("oneDefaults", false)) {
    settings = one_quantize_settings(settings.activation_type());
    read_types(json, settings);
  }
  settings.ranges = ranges_from(json, settings.ranges);
  if (json.contains("method")) read_choice(json, "method", kRoundings, settings.rounding.emplace());
  read_elements(json, "inputType", settings.input_types);
  read_elements(json, "outputType", settings.output_types);
  read_setting(json, "weightsOnly", settings.weights_only);
  read_setting(json, "blockSize", settings.block_size);
  read_setting(json, "biasCorrection", settings.correct_biases);
  read_setting(json, "equalize", settings.equalize);
  read_setting(json, "splitOutputs", settings.split_outputs);
  read_setting(json, "saveMinMax", settings.save_ranges);
  read_setting(json, "targetSqnr", settings.target_sqnr);
  read_setting(json, "sizeBudget", settings.size_budget);
  return settings;
}

Json json_of(const std::vector<LayerSettings>& layers) {
  const auto json_of_layer = [](const LayerSettings& layer) {
    Json entry{{"names", layer.names},
               {"dtype", name_of(layer.activations)},
               {"granularity", kGranularities.begin()[std::to_underlying(layer.granularity)]}};
    if (layer.weights) entry["weights"] = name_of(*layer.weights);
    return entry;
  };
  return {{"layers", json_array(layers, json_of_layer)}};
}

}  // namespace circlet::api
