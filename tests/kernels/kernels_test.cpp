#include <gtest/gtest.h>

#include "checks.h"

namespace circlet::kernels {

class Kernel : public testing::TestWithParam<Check> {};

TEST_P(Kernel, AgreesWithAPlainLoop) { GetParam().run(); }

INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(all_checks()),
                         [](const auto& info) { return info.param.name; });

}  // namespace circlet::kernels
