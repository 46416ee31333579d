#include "support/bytes.h"
#include "support/checked.h"
#include "support/random.h"
#include "support/text.h"

#include <gmock/gmock.h>

namespace circlet {
namespace {

using testing::ThrowsMessage;

TEST(Error, GainsThePlaceOfEachEnclosingContext) {
  const auto inner = [] { in_context([] { return "operator 4"; }, [] { fail("stride {} is zero", 1); }); };
  EXPECT_THAT([&] { in_context([] { return "a.circle"; }, inner); },
              ThrowsMessage<Error>("a.circle: operator 4: stride 1 is zero"));
}

TEST(Formatted, AgreesWithTheStandardLibrary) {
  const auto expect_same = [](std::string_view pattern, const auto&... values) {
    const auto args = std::make_format_args(values...);
    EXPECT_EQ(formatted_args(pattern, args), std::vformat(pattern, args));
  };
  expect_same("{{{}}} {} {}{}", "a", std::string("b\0c", 3), true, '!');
  expect_same("{1} {0} {1:02x} {2:016x}", -7, 10U, ~uint64_t{0});
  expect_same("{} {} {} {} {}", 0.1F, 1e-30F, 0.1, 0.1 + 0.2, 1 / 3.0);
  expect_same("{:.3g} {:.1f} {:+.0f} {:.4} {:6}|{:<6}|{:>6}", 1234.5F, -0.25, 2.6, 1 / 3.0, 42, "ab", "cd");
}

TEST(Checked, RefusesOverflow) {
  EXPECT_EQ(checked_multiply(1 << 20, 1 << 20), int64_t{1} << 40);
  EXPECT_THROW(checked_multiply(int64_t{1} << 40, int64_t{1} << 40), Error);
  EXPECT_THROW(checked_int(int64_t{1} << 31), Error);
}

TEST(Bytes, SlicesShareStorageAndStayInBounds) {
  const Bytes whole = Bytes::copy_of("circlet");
  EXPECT_EQ(whole.slice(4, 3).text(), "let");
  EXPECT_EQ(whole.slice(4, 3).data(), whole.data() + 4);
  EXPECT_THROW(whole.slice(4, 4), Error);
  EXPECT_THROW(whole.slice(UINT64_MAX, 2), Error);
}

TEST(Random, GivesThePublishedSplitMix64Sequence) { EXPECT_EQ(Random(0).bits(), 0xe220a8397b1dcdafU); }

TEST(Text, QuotingEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(quote("é\"\xff\x1b[2J"), R"("é\"\xff\x1b[2J")");
}

}  // namespace
}  // namespace circlet
