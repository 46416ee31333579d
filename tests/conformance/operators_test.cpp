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

}  // namespace
}  // namespace circlet
