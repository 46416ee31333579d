// Quantization against ONE's results, on every model of the corpus, and on real data.
#include <set>

#include "conformance/hdf5.h"
#include "conformance/shared.h"
#include "ir/verifier.h"
#include "passes/optimize.h"
#include "quantize/calibrator.h"
#include "quantize/compare/comparator.h"
#include "quantize/conversions.h"
#include "quantize/job.h"

namespace circlet {
namespace {

using nlohmann::json;

Module run_job(const Module& model, const std::vector<Sample>& samples, const QuantizeSettings& settings) {
  QuantizationJob job(model, calibrate(model, samples), settings, samples);
  while (job.step()) {
  }
  return job.result().module;
}

Granularity granularity_of(const json& entry) {
  return entry["granularity"] == "layer" ? Granularity::kLayer : Granularity::kChannel;
}
Element element_of(const json& name) { return element_named(name.get<std::string>()).value(); }

QuantizeSettings settings_of(const json& entry, const std::string& folder) {
  QuantizeSettings settings = one_quantize_settings(element_of(entry["dtype"]));
  settings.granularity = granularity_of(entry);
  std::vector<std::string> flags = entry["record_flags"];
  flags.insert(flags.end(), entry["quantizer_flags"].begin(), entry["quantizer_flags"].end());
  for (size_t i = 0; i < flags.size(); i += 2) {
    const std::string &flag = flags[i], &value = flags[i + 1];
    if (flag == "--config") {
      for (const json qconf = read_shared_json(folder + value); const json& layer : qconf["layers"])
        settings.layers.push_back(
            {{layer["name"].get<std::string>()}, element_of(layer["dtype"]), granularity_of(layer)});
    }
    if (flag == "--input_type") settings.input_types = {element_of(value)};
    if (flag == "--output_type") settings.output_types = {element_of(value)};
    if (flag == "--mode" && value == "moving_average") settings.ranges.method = RangeMethod::kMovingAverage;
    if (flag == "--min_percentile") settings.ranges.min_percentile = std::stod(value);
    if (flag == "--max_percentile") settings.ranges.max_percentile = std::stod(value);
    if (flag == "--moving_avg_batch") settings.ranges.moving_average_batch = std::stoi(value);
    if (flag == "--moving_avg_const") settings.ranges.moving_average_constant = std::stod(value);
  }
  return settings;
}

Module our_result(const json& entry, const std::string& folder) {
  const Module model = corpus_model(entry["model"].get<std::string>()).circle();
  if (entry["kind"] == "requantize") return requantize(model);
  if (entry["kind"] == "fake_quantize") return fake_quantize(model);
  if (entry["kind"] == "weights_only")
    return quantize(model, {}, {.weights = element_of(entry["dtype"]), .weights_only = true}).module;
  const QuantizeSettings settings = settings_of(entry, folder);
  return run_job(round_weights(model, settings),
                 read_hdf5_samples(read_file(shared_path(folder + "data.h5")), model.main()), settings);
}

// ONE gives these a range of their own, which its own kernels then refuse or disregard.
bool keeps_its_input_grid(const Value& value) {
  const Node* node = value.producer();
  const std::set<Code> codes{Code::AVERAGE_POOL_2D, Code::MAX_POOL_2D, Code::SLICE};
  return node && codes.contains(node->code()) && node->operand(0)->type.same_encoding(value.type);
}

// Walks back from the outputs of two graphs, and lists what differs.
class Differences {
 public:
  Differences(const Graph& ours, const Graph& theirs) {
    for (size_t i = 0; i < theirs.outputs().size(); ++i) visit(*ours.outputs().at(i), *theirs.outputs()[i]);
  }

  std::string text;
  int shared_ranges = 0;

 private:
  void note(const Value& theirs, const std::string& what) { text += theirs.name + ": " + what + "\n"; }

  void visit(const Value& ours, const Value& theirs) {
    if (!seen_.insert({&ours, &theirs}).second) return;
    const Quantization &mine = ours.type.quantization, &other = theirs.type.quantization;
    if (ours.type.element != theirs.type.element) return note(theirs, "type " + to_string(ours.type));
    if (theirs.type.is_quantized() && mine.scale.size() != other.scale.size())
      return note(theirs, "number of scales");
    const bool is_excused = keeps_its_input_grid(ours) && !keeps_its_input_grid(theirs);
    shared_ranges += is_excused;
    for (size_t c = 0; c < mine.scale.size() && !is_excused; ++c) {
      if (std::abs(mine.scale[c] / other.scale.at(c) - 1) > 0.01 ||
          std::abs(mine.zero_point_at(c) - other.zero_point_at(c)) > 1)
        return note(theirs, formatted("grid {}, {} for {}, {}", mine.scale[c], mine.zero_point_at(c),
                                      other.scale[c], other.zero_point_at(c)));
    }
    if (theirs.is_constant()) return compare_data(ours, theirs);
    const Node *a = ours.producer(), *b = theirs.producer();
    if ((a == nullptr) != (b == nullptr) || (a && a->opcode != b->opcode))
      return note(theirs, "another producer");
    for (int i = 0; b && i < std::ssize(b->operands()); ++i) {
      if (b->code() == Code::RESHAPE && i > 0) continue;  // ONE spells the shape out as an operand.
      if (b->operand(i) && !a->operand(i)) return note(theirs, "an operand is missing");
      if (b->operand(i)) visit(*a->operand(i), *b->operand(i));
    }
  }

  void compare_data(const Value& ours, const Value& theirs) {
    if (!is_integer(theirs.type.element)) {
      if (!is_near(ours.constant(), theirs.constant())) note(theirs, "values");
      return;
    }
    const std::vector<int64_t> a = ours.constant().integers(), b = theirs.constant().integers();
    for (size_t i = 0; i < b.size(); ++i) {
      // ONE computes a bias in float32, so a wide one has only 24 bits.
      if (std::abs(a.at(i) - b[i]) > 1 + (std::abs(b[i]) >> 21))
        return note(theirs, formatted("code {} for {}", a[i], b[i]));
    }
  }

  std::set<std::pair<const Value*, const Value*>> seen_;
};

TEST(QuantizeCorpus, AgreesWithOne) {
  const json cases = read_shared_json("corpus/quant/index.json");
  EXPECT_EQ(cases.size(), 149);
  int excused = 0;
  for (const json& entry : cases) {
    const std::string name = entry["name"], folder = "corpus/quant/" + name + "/";
    SCOPED_TRACE(name);
    const Module ours = our_result(entry, folder), theirs = read_shared_model(folder + "quantized.circle");
    const Differences differences(ours.main(), theirs.main());
    EXPECT_EQ(differences.text, "");
    excused += differences.shared_ranges;
    EXPECT_NO_THROW(run(ours, random_inputs(ours)));
  }
  EXPECT_EQ(excused, 11);
}

TEST(QuantizeResnet8, KeepsItsAccuracyAndBeatsThePeers) {
  const Module model = optimize(read_shared_model("real/models/resnet8/model.circle"), {.level = 1}).module;
  const std::vector<Sample> calibration = cifar_pictures("calibration");
  const std::map<std::string, Tensor> test = read_npz("real/data/cifar10_test.npz");
  const std::vector<Sample> samples = cifar_pictures("test");
  const std::vector<int64_t> labels = test.at("labels").integers();
  // ONE's uint8 per channel has 24.3 dB, and TFLite's int8 21.7 dB.
  for (const auto& [target, least] : {std::pair{Target::kAny, 24.3}, {Target::kLiteRt, 22.7}}) {
    const Module quantized = run_job(model, calibration, {.target = target});
    Comparator comparator(model, quantized, Comparator::Detail::kOutputs);
    for (size_t i = 0; i < samples.size(); ++i) comparator.add(samples[i], {&labels[i], 1});
    EXPECT_GE(comparator.result().accuracy->second, 0.767);
    EXPECT_GE(compare(model, quantized, std::span(samples).subspan(500, 200)).sqnr, least);
  }
}

// With 16 bits, and ranges from the very sample that is run, any large error is a fault.
TEST(QuantizeCorpus, EveryModelThatRunsCanBeQuantized) {
  for (const SharedModel& shared : corpus_models()) {
    if (!shared.has_result()) continue;
    SCOPED_TRACE(shared.name);
    Module model = shared.circle();
    apply_passes(model, {"fold_dequantize", "fold_densify"});
    const std::vector<Sample> samples{shared.inputs()};
    for (const Element element : {Element::UINT8, Element::INT8, Element::INT16}) {
      try {
        const Module quantized = run_job(model, samples, {.activations = element});
        verify(quantized);
        const double sqnr = compare(model, quantized, samples).sqnr;
        EXPECT_GT(sqnr, element == Element::INT16 ? 50 : 15) << name_of(element);
        if (quantized.operator_count() > model.operator_count())
          EXPECT_GT(compare(quantized, fake_quantize(quantized), samples).sqnr, 35) << name_of(element);
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace circlet
