#include "quantize/compare/report.h"

#include <algorithm>

#include "quantize/compare/plots.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Circlet comparison</title>
<style>
:root{color-scheme:light dark;--ink:#171a21;--soft:#555d6d;--rule:#dfe2e8;--all:#3553c9;--own:#b85300;--weak:#ffe3dc}
@media(prefers-color-scheme:dark){:root{--ink:#eceef3;--soft:#aab1c0;--rule:#363c49;--all:#8fa2ff;--own:#ffab57;--weak:#55241f}}
body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);max-width:1000px;margin:2rem auto;padding:0 1rem}
h2{margin-top:2.2rem}p,figcaption{color:var(--soft)}li{margin:.7rem 0}li p{margin:0}
.lead{font-size:1.15rem;color:var(--ink)}
section{overflow-x:auto}
table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}
th,td{padding:.3rem .5rem;border-bottom:1px solid var(--rule);text-align:right;white-space:nowrap}
th:first-child{text-align:left}
tbody th{font:12px ui-monospace,monospace;white-space:normal;min-width:9rem}
tbody th,li,figcaption{overflow-wrap:anywhere}
.part th{padding-left:1.6rem}.weak{background:var(--weak)}
figure{display:inline-block;margin:1rem 0 0;max-width:100%;vertical-align:bottom}figcaption{contain:inline-size}
svg{max-width:100%}text{font-size:12px;fill:var(--soft);text-anchor:middle}.y{text-anchor:end}
.rule{stroke:var(--rule)}.all{color:var(--all)}.own{color:var(--own)}.ideal{color:var(--soft)}
polyline{fill:none;stroke:currentColor;stroke-width:1.5}circle{fill:currentColor;opacity:.75}
</style></head><body><main><h1>Comparison</h1>
)";

constexpr double kWeakSqnr = 20;
// Exact layers would flatten the others.
constexpr double kHighestPlotted = 80;
constexpr size_t kMostPlottedOutputs = 8;
constexpr size_t kMostPlottedSamples = 400;

// With control characters spelt out.
std::string printable(const std::string& name) {
  const std::string quoted = quote(name);
  return quoted.substr(1, quoted.size() - 2);
}

std::string in_decibels(double sqnr) {
  return sqnr == kMostDecibels ? "exact" : formatted("{:.1f} dB", sqnr);
}

std::string sqnr_cell(const std::optional<Metrics>& metrics) {
  if (!metrics) return "<td>–</td>";
  return formatted("<td{}>{}</td>", metrics->sqnr < kWeakSqnr ? R"( class="weak")" : "",
                   in_decibels(metrics->sqnr));
}

std::string metric_cells(const Metrics& metrics) {
  return formatted("<td>{:.5f}</td><td>{:.3g}</td><td>{:.3g}</td><td>{:.1f}%</td><td>{:.3g}</td>",
                   metrics.cosine, metrics.mae, metrics.mse, metrics.mape, metrics.mpeir);
}

std::string output_row(std::string_view kind, const std::string& name, const Metrics& metrics) {
  const auto share = [](std::optional<double> match) {
    return match ? formatted("{:.1f}%", 100 * *match) : "–";
  };
  return formatted("<tr class=\"{}\"><th>{}</th>{}{}<td>{}</td><td>{}</td></tr>\n", kind,
                   as_markup(printable(name)), sqnr_cell(metrics), metric_cells(metrics),
                   share(metrics.top1_match), share(metrics.top5_match));
}

std::string table(std::string_view title, std::initializer_list<std::string_view> columns,
                  const std::string& rows) {
  return formatted(
      "<section tabindex=\"0\" "
      "aria-label=\"{}\"><table><thead><tr><th>{}</th></tr></thead><tbody>\n{}</tbody></table></section>\n",
      title, join(columns, "</th><th>"), rows);
}

double plotted(double sqnr) { return std::clamp(sqnr, -kWeakSqnr, kHighestPlotted); }

std::string summary(const Comparison& comparison) {
  std::string html = formatted(
      R"(<p class="lead">The second model against the first, on {} sample{}. Worst output: <strong>{}</strong>.)",
      comparison.samples, comparison.samples == 1 ? "" : "s", in_decibels(comparison.sqnr));
  if (const auto& accuracy = comparison.accuracy)
    html += formatted(" Accuracy: <strong>{:.1f}% → {:.1f}%</strong>.", 100 * accuracy->first,
                      100 * accuracy->second);
  html +=
      "</p><p>The signal-to-noise ratio (SQNR) is 20 dB where the error is a tenth of the signal, and 40 dB "
      "where it is a hundredth.</p>\n";
  if (comparison.diagnoses.empty()) return html;
  html += "<h2>Diagnosis</h2><ul>\n";
  for (const Diagnosis& diagnosis : comparison.diagnoses)
    html += formatted("<li>{}<p>{}</p></li>\n", as_markup(diagnosis.problem), as_markup(diagnosis.remedy));
  return html + "</ul>\n";
}

std::string scatter(const OutputError& output) {
  Plot plot{"Some values of " + printable(output.name),
            "First model",
            "Second model",
            440,
            {{"ideal", {}, true}, {"all"}}};
  Range range;
  for (size_t i = 0; i < output.points.size(); i += 2) {
    plot.series[1].points.push_back({output.points[i], output.points[i + 1]});
    range = range.united({output.points[i], output.points[i]});
  }
  if (range.is_empty()) return "";
  plot.series[0].points = {{range.min, range.min}, {range.max, range.max}};
  return plot.svg();
}

// Of very many, each point is the worst of a run.
std::string sample_plot(std::span<const float> sqnr) {
  Plot plot{"Worst output of each sample", "Sample", "SQNR (dB)", 440, {{"all"}}};
  const size_t run = 1 + (sqnr.size() - 1) / kMostPlottedSamples;
  for (size_t first = 0; first < sqnr.size(); first += run) {
    const size_t worst =
        std::ranges::min_element(sqnr.subspan(first, std::min(run, sqnr.size() - first))) - sqnr.begin();
    plot.series[0].points.push_back({static_cast<double>(worst), plotted(sqnr[worst]),
                                     formatted("Sample {}: {}", worst, in_decibels(sqnr[worst]))});
  }
  return plot.svg();
}

std::string outputs_section(const Comparison& comparison) {
  std::string rows, plots = sample_plot(comparison.sample_sqnr);
  for (size_t position = 0; const OutputError& output : comparison.outputs) {
    rows += output_row("output", output.name, output.metrics);
    for (const PartError& part : output.parts) rows += output_row("part", part.name, part.metrics);
    if (position++ < kMostPlottedOutputs) plots += scatter(output);
  }
  return "<h2>Outputs</h2>\n" +
         table("Outputs",
               {"Output", "SQNR", "Cosine", "MAE", "MSE", "MAPE", "MPEIR", "Top-1 match", "Top-5 match"},
               rows) +
         plots;
}

std::string layers_section(const std::vector<LayerError>& layers) {
  if (layers.empty()) return "";
  Plot plot{"Signal-to-noise ratio along the model; higher is better",
            "Layer",
            "SQNR (dB)",
            880,
            {{"all", {}, true}, {"own"}}};
  std::string rows;
  for (int index = 0; const LayerError& layer : layers) {
    const auto add_point = [&](Plot::Series& series, double sqnr) {
      series.points.push_back(
          {static_cast<double>(index), plotted(sqnr), printable(layer.name) + ": " + in_decibels(sqnr)});
    };
    add_point(plot.series[0], layer.accumulated.sqnr);
    if (layer.own && layer.own->sqnr < kMostDecibels) add_point(plot.series[1], layer.own->sqnr);
    rows += formatted("<tr><th>{}</th><td>{}</td><td>{}</td><td>{}</td>{}{}{}</tr>\n",
                      as_markup(printable(layer.name)), index++, as_markup(layer.operator_name), layer.type,
                      sqnr_cell(layer.own), sqnr_cell(layer.accumulated), metric_cells(layer.accumulated));
  }
  return R"(<h2>Layers</h2><p>A layer's <strong class="all">accumulated</strong> error (the line) includes all that reached it. Its <strong class="own">own</strong> error (the dots) is what it adds when both models give it the same input.</p>)" +
         plot.svg() +
         table("Layers",
               {"Layer", "No.", "Operator", "Type", "Own", "Accumulated", "Cosine", "MAE", "MSE", "MAPE",
                "MPEIR"},
               rows);
}

}  // namespace

std::string html_report(const Comparison& comparison) {
  return std::string(kHead) + summary(comparison) + outputs_section(comparison) +
         layers_section(comparison.layers) + "</main></body></html>\n";
}

}  // namespace circlet
