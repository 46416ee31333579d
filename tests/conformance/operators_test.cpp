// Every shared model that has a trusted result gives it.
#include "conformance/shared.h"

namespace circlet {
namespace {

std::vector<SharedModel> with_results(std::vector<SharedModel> models) {
  std::erase_if(models, [](const SharedModel& model) { return !model.has_result(); });
  return models;
}

TEST(SharedModels, AreAllThere) {
  EXPECT_EQ(with_results(corpus_models()).size(), 543);
  EXPECT_EQ(real_models().size(), 11);
}

class TrustedResult : public testing::TestWithParam<SharedModel> {};

TEST_P(TrustedResult, IsReproduced) {
  const Module module = GetParam().circle();
  EXPECT_TRUE(conforms(module, run(module, GetParam().inputs()), GetParam().outputs()));
}

INSTANTIATE_TEST_SUITE_P(Corpus, TrustedResult, testing::ValuesIn(with_results(corpus_models())),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Real, TrustedResult, testing::ValuesIn(real_models()),
                         testing::PrintToStringParamName());

// These are faulty, or have an operator that is only carried through.
const std::map<std::string, std::string> kRefusals{
    {"All_000", "float32 where bool is needed"},
    {"BCQFullyConnected_000", "no kernel for operator 0 (BCQ_FULLY_CONNECTED"},
    {"BCQFullyConnected_001", "no kernel for operator 0 (BCQ_FULLY_CONNECTED"},
    {"BCQGather_000", "no kernel for operator 0 (BCQ_GATHER"},
    {"CircleFullyConnected_U4_000", "only on floats or quantized integers"},
    {"ExpandDims_001", "cannot get a new axis 1"},
    {"ExpandDims_002", "cannot get a new axis 1"},
    {"FullyConnected_I4_000", "only on floats or quantized integers"},
    {"Net_Dangle_001", "no operator computes it"},
    {"Slice_001", "a slice from -1"},
    {"UnidirectionalSequenceLSTM_000", "has 4 values, but needs 12"},
};

TEST(UntrustedModels, RunOrSayWhyNot) {
  for (const SharedModel& model : corpus_models()) {
    if (model.has_result()) continue;
    const Module module = model.circle();
    const auto running = [&] { run(module, random_inputs(module)); };
    if (kRefusals.contains(model.name)) {
      EXPECT_THAT(running, FailsWith(kRefusals.at(model.name))) << model.name;
    } else {
      EXPECT_NO_THROW(running()) << model.name;
    }
  }
}

}  // namespace
}  // namespace circlet
