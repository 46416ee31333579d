#include "quantize/compare/comparator.h"

#include <algorithm>
#include <cmath>

#include "ir/operator.h"
#include "quantize/compare/diagnosis.h"
#include "quantize/compare/visible_ranges.h"

namespace circlet {
namespace {

// Parts are unlike if their powers differ by this ratio: four times in magnitude.
constexpr double kUnlikePowers = 16;
// Where two models share few names, a "layer" would be much of the model, and be run again and again.
constexpr size_t kMostTensorsInLayer = 64;

std::vector<float> gathered(std::span<const float> values, std::span<const int> elements) {
  std::vector<float> part;
  part.reserve(elements.size());
  for (const int element : elements) part.push_back(values[element]);
  return part;
}

// One score is the class itself or, rounded, the probability of class 1.
int64_t count_right(std::span<const float> scores, std::span<const int64_t> labels) {
  const size_t classes = scores.size() / labels.size();
  int64_t right = 0;
  for (size_t row = 0; row < labels.size() && classes > 0; ++row) {
    const auto own = scores.subspan(row * classes, classes);
    const double answer =
        classes == 1 ? std::round(own[0]) : static_cast<double>(greatest_indices(own, 1)[0]);
    right += answer == static_cast<double>(labels[row]);
  }
  return right;
}

// An operator that uses resources or subgraphs needs the rest of its model.
bool runs_alone(const Node& node) {
  const auto is_variable = [](const Value* operand) { return operand && operand->is_variable; };
  return !has_effects(node) || std::ranges::any_of(node.operands(), is_variable);
}

}  // namespace

Comparator::Comparator(const Module& first, const Module& second, Detail detail)
    : first_model_(first), second_model_(second) {
  require_same_inputs(first.main(), second.main());
  size_t sums = 0;
  std::vector<const Value*> wanted_first, wanted_second;
  for (const Counterparts& match : match_outputs(first.main(), second.main())) {
    outputs_.push_back({match, parts_of(first, *match.first), sums});
    sums += 1 + outputs_.back().parts.size();
    wanted_first.push_back(match.first);
  }
  for (const Counterparts& match :
       detail == Detail::kLayers ? match_layers(first, second) : std::vector<Counterparts>()) {
    layer_of_[match.first] = layers_.size();
    layers_.push_back({match, sums});
    sums += 2;
    wanted_first.push_back(match.first);
    wanted_second.push_back(match.second);
  }
  in_context([] { return "the first model"; }, [&] { first_.emplace(first, wanted_first); });
  in_context([] { return "the second model"; }, [&] { second_.emplace(second, wanted_second); });
  for (Layer& layer : layers_) isolate(layer);
  if (detail == Detail::kLayers) calibrator_.emplace(first);
  tally_.errors.resize(sums);
}

// Finds what computes the layer's result from tensors that both models have.
void Comparator::isolate(Layer& layer) const {
  std::vector<const Value*> inside{layer.first};
  for (size_t i = 0; i < inside.size(); ++i) {
    const Node* node = inside[i]->producer();
    if (!node) continue;
    if (!runs_alone(*node) || inside.size() > kMostTensorsInLayer) return;
    for (const Value* operand : node->operands()) {
      if (!operand || operand->is_constant()) continue;
      auto& list = layer_of_.contains(operand) || operand->is_input() ? layer.region.inputs : inside;
      if (!std::ranges::contains(list, operand)) list.push_back(operand);
    }
  }
  if (layer.first->is_input()) return;
  layer.region.outputs = {layer.first};
  layer.alone = std::make_unique<Interpreter>(first_model_, layer.region);
}

void Comparator::add(std::span<const Tensor> inputs, std::span<const int64_t> labels) {
  in_context([] { return "the first model"; }, [&] { first_->run(inputs); });
  in_context([] { return "the second model"; }, [&] { second_->run(inputs); });
  double worst = kMostDecibels;
  for (const Output& output : outputs_) worst = std::min(worst, add_output(output));
  tally_.sample_sqnr.push_back(static_cast<float>(worst));
  if (calibrator_) add_layers(inputs);
  if (!labels.empty()) add_labels(labels);
}

// In the units of the first model.
std::vector<float> Comparator::second_reals(const Counterparts& match) const {
  std::vector<float> reals = (*second_)[match.second].reals();
  for (size_t i = 0; i < reals.size() && !match.gains.empty(); ++i)
    reals[i] /= match.gains[i % match.gains.size()];
  return reals;
}

// Returns this sample's signal-to-noise ratio.
double Comparator::add_output(const Output& output) {
  std::vector<float> a = (*first_)[output.first].reals(), b = second_reals(output);
  // Where the size depends on the data, what one model leaves out counts as zero.
  a.resize(std::max(a.size(), b.size()));
  b.resize(a.size());
  ErrorSums sample;
  sample.add(a, b);
  sample.add_ranks(a, b);
  tally_.errors[output.sums].merge(sample);

  const bool has_parts = std::ssize(a) == output.first->shape().settled().count();
  for (size_t i = 0; i < output.parts.size() && has_parts; ++i) {
    const std::vector<int>& elements = output.parts[i].elements;
    tally_.errors[output.sums + 1 + i].add(gathered(a, elements), gathered(b, elements));
  }
  // The step is prime, so that the points do not all fall on one channel.
  for (size_t k = 0; k < Tally::kPointsPerSample && tally_.sample_sqnr.size() < Tally::kPlottedSamples; ++k) {
    const size_t i = k * 7919 % std::max<size_t>(a.size(), 1);
    tally_.points.append_range(k < a.size() ? std::array{a[i], b[i]} : std::array{NAN, NAN});
  }
  return sample.metrics().sqnr;
}

void Comparator::add_layers(std::span<const Tensor> inputs) {
  calibrator_->add(inputs);
  const Statistics seen = calibrator_->take();
  const VisibleRanges visible(first_model_.main(), seen);
  for (const Layer& layer : layers_) add_layer(layer, visible.of(*layer.first));
  tally_.statistics.merge(seen);
}

void Comparator::add_layer(const Layer& layer, Range visible) {
  const std::vector<float> result = second_reals(layer);
  const auto measure = [&](const std::vector<float>& reference, ErrorSums& sums) {
    if (reference.size() == result.size()) sums.add(reference, result, visible);
  };
  measure((*first_)[layer.first].reals(), tally_.errors[layer.sums]);
  if (!layer.alone) return;

  std::vector<Tensor> inputs;
  for (const Value* input : layer.region.inputs) {
    const auto found = layer_of_.find(input);
    if (found == layer_of_.end()) {
      inputs.push_back((*first_)[input]);
    } else {
      const Layer& source = layers_[found->second];
      // Where a size depends on the data, the two models may disagree on it.
      if ((*second_)[source.second].shape() != (*first_)[input].shape()) return;
      inputs.push_back(
          encoded_like(*input, Tensor::of((*second_)[source.second].shape(), second_reals(source))));
    }
  }
  layer.alone->reset_state();
  measure(layer.alone->run_in_place(inputs)[0]->reals(), tally_.errors[layer.sums + 1]);
}

void Comparator::add_labels(std::span<const int64_t> labels) {
  tally_.labels += std::ssize(labels);
  tally_.right[0] += count_right((*first_)[outputs_[0].first].reals(), labels);
  tally_.right[1] += count_right(second_reals(outputs_[0]), labels);
}

Tally Comparator::take() { return std::exchange(tally_, {std::vector<ErrorSums>(tally_.errors.size())}); }

OutputError Comparator::output_error(size_t position) const {
  const Output& output = outputs_[position];
  OutputError error{output.first->name, tally_.errors[output.sums].metrics()};
  double weakest = INFINITY, strongest = 0;
  for (size_t i = 0; i < output.parts.size(); ++i) {
    const ErrorSums& sums = tally_.errors[output.sums + 1 + i];
    if (sums.power() == 0) continue;
    weakest = std::min(weakest, sums.power());
    strongest = std::max(strongest, sums.power());
    error.parts.push_back({output.parts[i].source->name, sums.metrics()});
  }
  if (strongest < kUnlikePowers * weakest) error.parts.clear();

  constexpr size_t kRun = size_t{2} * Tally::kPointsPerSample;
  const size_t end = std::min(tally_.points.size(), Tally::kPlottedSamples * outputs_.size() * kRun);
  for (size_t run = position * kRun; run + kRun <= end; run += outputs_.size() * kRun) {
    for (size_t i = run; i < run + kRun; i += 2) {
      const auto point = std::span(tally_.points).subspan(i, 2);
      if (std::isfinite(point[0]) && std::isfinite(point[1])) error.points.append_range(point);
    }
  }
  return error;
}

Comparison Comparator::result() const {
  require(!tally_.sample_sqnr.empty(), "there are no samples to compare the models on");
  Comparison comparison{.samples = static_cast<int>(tally_.sample_sqnr.size()),
                        .sqnr = kMostDecibels,
                        .sample_sqnr = tally_.sample_sqnr};
  for (size_t position = 0; position < outputs_.size(); ++position) {
    const OutputError& output = comparison.outputs.emplace_back(output_error(position));
    comparison.sqnr = std::min(comparison.sqnr, output.metrics.sqnr);
    for (const PartError& part : output.parts) comparison.sqnr = std::min(comparison.sqnr, part.metrics.sqnr);
  }
  for (const Layer& layer : layers_) {
    if (!tally_.errors[layer.sums].has_samples()) continue;
    const Node* node = layer.first->producer();
    LayerError error{layer.first->name, node ? node->opcode.name() : "INPUT",
                     name_of(layer.second->type.element), tally_.errors[layer.sums].metrics()};
    const ErrorSums& own = tally_.errors[layer.sums + (node ? 1 : 0)];
    if (own.has_samples()) error.own = own.metrics();
    comparison.layers.push_back(std::move(error));
  }
  if (const auto labels = static_cast<double>(tally_.labels); labels > 0) {
    comparison.accuracy = {static_cast<double>(tally_.right[0]) / labels,
                           static_cast<double>(tally_.right[1]) / labels};
  }
  if (calibrator_)
    comparison.diagnoses = diagnose_comparison(first_model_, tally_.statistics, second_model_, comparison);
  return comparison;
}

Comparison compare(const Module& first, const Module& second, std::span<const Sample> samples,
                   Comparator::Detail detail) {
  Comparator comparator(first, second, detail);
  for (const Sample& sample : samples) comparator.add(sample);
  return comparator.result();
}

}  // namespace circlet
