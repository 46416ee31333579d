// The calls that list and run the optimiser's passes.
#include "passes/optimize.h"

#include "api/model.h"

namespace circlet::api {
namespace {

OptimizeSettings optimize_settings_from(const Json& json) {
  OptimizeSettings settings;
  for (const std::string& flag : json.value("passes", std::vector<std::string>())) {
    const size_t equals = flag.find('=');
    settings.flags[flag.substr(0, equals)] = equals == std::string::npos ? "" : flag.substr(equals + 1);
  }
  settings.level = json.value("level", json.contains("passes") ? 0 : 1);
  read_setting(json, "without", settings.without);
  read_setting(json, "verify", settings.verify);
  read_setting(json, "explain", settings.explain);
  return settings;
}

Json json_of_report(const OptimizationReport& report) {
  const auto json_of_rule = [](const auto& entry) {
    return Json{{"rule", entry.rule},
                {"passes", entry.pass.empty() ? Json::array() : Json::array({entry.pass})}};
  };
  const auto json_of_size = [](const OptimizationReport::Size& size) {
    return Json{{"operators", size.operators}, {"weightBytes", size.weight_bytes}};
  };
  constexpr std::array kVerdicts{"passed", "partial", "skipped"};
  Json json;
  json["before"] = json_of_size(report.before);
  json["after"] = json_of_size(report.after);
  json["check"] = {{"verdict", kVerdicts[std::to_underlying(report.verdict)]},
                   {"message", report.verdict_message}};
  json["fired"] = json_array(report.fired, [&](const OptimizationReport::Fired& fired) {
    Json entry = json_of_rule(fired);
    entry["count"] = fired.count;
    return entry;
  });
  json["declined"] = json_array(report.declined, [&](const OptimizationReport::Declined& declined) {
    Json entry = json_of_rule(declined);
    entry.update({{"subgraph", declined.graph},
                  {"node", declined.node},
                  {"tensor", declined.tensor},
                  {"reason", declined.reason}});
    return entry;
  });
  return json;
}

Json list_passes(const Json&) {
  return json_array(all_passes(), [](const Pass* pass) {
    Json json;
    json["name"] = pass->name;
    json["summary"] = pass->summary;
    json["inO1"] = pass->is_in_level(1);
    json["inO2"] = pass->is_in_level(2);
    json["changesResults"] = pass->changes == Pass::Changes::kResults;
    json["changesInterface"] = pass->changes == Pass::Changes::kInterface;
    if (!pass->argument.empty()) json["argument"] = pass->argument;
    return json;
  });
}

Json optimize_model(const Json& request) {
  const auto model = model_from(request);
  Optimized optimized = optimize(model->module, optimize_settings_from(request.at("settings")));
  Json json = keep_model(std::move(optimized.module), model->format);
  json["optimization"] = json_of_report(optimized.report);
  return json;
}

const Endpoint kOptimizeEndpoints[] = {{"passes", list_passes}, {"optimize", optimize_model}};

}  // namespace
}  // namespace circlet::api
