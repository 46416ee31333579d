// Random graphs through random sets of passes, unchecked, against the interpreter.
// CIRCLET_GRAPHS and CIRCLET_FIRST_SEED choose a longer or another run.
#include <set>

#include "formats/model_file.h"
#include "passes/equivalence.h"
#include "passes/graph_maker.h"
#include "passes/optimize.h"

namespace circlet {
namespace {

int from_environment(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value ? std::stoi(value) : otherwise;
}

OptimizeSettings random_passes(Random& random) {
  OptimizeSettings settings{.verify = false};
  const float share = random.pick(std::array{0.1F, 0.5F, 0.9F});
  for (const Pass* pass : all_passes()) {
    if (pass->changes == Pass::Changes::kNothing && pass->argument.empty() && random.chance(share))
      settings.flags[std::string(pass->name)];
  }
  return settings;
}

// What the original gives, and how far rounding alone may move that.
class Reference {
 public:
  Reference(const Module& module, uint64_t seed, int dynamic_size)
      : inputs_(wide_inputs(module, seed, dynamic_size)) {
    Module exposed = module;
    for (Node& node : exposed.main().nodes()) exposed.main().add_output(node.result());
    auto declared = exposed.main().outputs().begin();
    for (const Tensor& tensor : run(exposed, inputs_)) {
      require(tensor.shape().agrees_with((*declared++)->shape()),
              "an empty tensor makes a Reshape ambiguous");
      for (const float real : tensor.reals())
        peak_ = std::isfinite(real) ? std::max(peak_, std::abs(real)) : INFINITY;
    }
    require(peak_ < 1e6, "the values are out of hand");
    outputs_ = run(module, inputs_);
    noise_.resize(outputs_.size());
    Random random(seed);
    for (int trial = 0; trial < 2; ++trial) measure_noise(run(module, nudged_inputs(random)));
  }

  testing::AssertionResult is_matched_by(const Module& module) const {
    const std::vector<Tensor> actual = run(module, inputs_);
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i].type != outputs_[i].type) return is_near(actual[i], outputs_[i], -1) << "in output " << i;
      const std::vector<float> got = actual[i].reals();
      const std::vector<float> wanted = outputs_[i].reals();
      const float tolerance = outputs_[i].type.is_quantized() ? 0 : 10 * noise_[i] + 1e-5F * peak_;
      for (size_t j = 0; j < got.size(); ++j) {
        if (!(std::abs(got[j] - wanted[j]) <= tolerance))
          return testing::AssertionFailure()
                 << formatted("element {} of output {} is {}, not {}", j, i, got[j], wanted[j]);
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  std::vector<Tensor> nudged_inputs(Random& random) const {
    std::vector<Tensor> nudged = inputs_;
    for (Tensor& input : nudged) {
      if (!is_float(input.type.element)) continue;
      std::vector<float> reals = input.reals();
      for (float& real : reals) real *= 1 + random.real(-1e-5F, 1e-5F);
      input = Tensor::from_reals(input.type, reals);
    }
    return nudged;
  }

  void measure_noise(const std::vector<Tensor>& others) {
    for (size_t i = 0; i < others.size(); ++i) {
      const std::vector<float> reals = outputs_[i].reals();
      const std::vector<float> other = others[i].reals();
      for (size_t j = 0; j < reals.size(); ++j)
        noise_[i] = std::max(noise_[i], std::abs(reals[j] - other[j]));
    }
  }

  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<float> noise_;
  float peak_ = 0;
};

// As in files that store 1 for each dynamic size of an inner tensor, and do not mark it.
void hide_dynamic_sizes(Graph& graph) {
  for (Value& value : graph.values()) {
    if (value.producer() && !value.is_output() && value.shape().is_ranked())
      value.type.shape = value.shape().settled();
  }
}

// None if the graph cannot run, or gives NaN, at either size.
std::vector<Reference> references_for(const Module& module, uint64_t seed) {
  const bool is_static = std::ranges::all_of(module.main().inputs(), &Shape::is_static, &Value::shape);
  std::vector<Reference> references;
  for (int size = 1; size <= (is_static ? 1 : 3); ++size) {
    try {
      references.emplace_back(module, seed, size);
    } catch (const Error&) {
      continue;
    }
  }
  return references;
}

testing::AssertionResult holds(const Module& before, const OptimizeSettings& settings,
                               const std::vector<Reference>& references, std::set<std::string>& fired) {
  try {
    const Optimized optimized = optimize(before, settings);
    for (const auto& entry : optimized.report.fired) fired.insert(entry.pass);
    const Module after = read_model(write_model(optimized.module, Format::kCircle));
    if (testing::AssertionResult same = has_same_interface(after, before); !same) return same;
    for (const Reference& reference : references) {
      if (testing::AssertionResult same = reference.is_matched_by(after); !same)
        return same << "\n" << print_view(after);
    }
    return testing::AssertionSuccess();
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
  }
}

TEST(RandomGraphs, KeepTheirResults) {
  const int first = from_environment("CIRCLET_FIRST_SEED", 1);
  const int wanted = from_environment("CIRCLET_GRAPHS", 1000);
  std::set<std::string> fired;
  for (int seed = first, done = 0; done < wanted; ++seed) {
    Module module = random_graph(seed);
    const std::vector<Reference> references = references_for(module, seed);
    if (references.empty() || module.operator_count() == 0) continue;
    ++done;
    if (seed % 3 == 0) hide_dynamic_sizes(module.main());
    Random random(seed);
    // The last set has the check on, which must not cry wolf.
    const std::array sets{OptimizeSettings{.level = 1 + seed % 2, .verify = false}, random_passes(random),
                          OptimizeSettings{.level = 2 - seed % 2}};
    for (const OptimizeSettings& settings : sets) {
      const testing::AssertionResult result = holds(module, settings, references, fired);
      EXPECT_TRUE(result) << "seed " << seed << ", -O" << settings.level << "\n" << print_text(module);
      if (!result) break;
    }
  }

  EXPECT_GE(fired.size(), 55) << "the graphs no longer reach most passes";
}

}  // namespace
}  // namespace circlet
