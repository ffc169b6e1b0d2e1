#include "lib/support/recent_waits.hpp"

#include <gtest/gtest.h>

namespace culvert {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

bool is_awake_at(const RecentWaits& waits, nanoseconds waited) {
  return waits.limit(1ms, waited.count()) == 0ns;
}

RecentWaits after(std::initializer_list<nanoseconds> lengths) {
  RecentWaits waits;
  for (const nanoseconds length : lengths) waits.note(length.count());
  return waits;
}

TEST(RecentWaits, LeaveNapsAloneAtFirst) {
  EXPECT_EQ(RecentWaits().limit(1ms, 0), 1ms);
  EXPECT_EQ(RecentWaits().limit(1ms, 10'000'000), 1ms);
}

TEST(RecentWaits, KeepAThreadAwakeOnlyNearAnEarlierEnd) {
  const RecentWaits waits = after({10ms});
  EXPECT_FALSE(is_awake_at(waits, 9500us));
  EXPECT_TRUE(is_awake_at(waits, 9800us));
  EXPECT_TRUE(is_awake_at(waits, 10100us));
  EXPECT_FALSE(is_awake_at(waits, 10300us));
}

TEST(RecentWaits, EndANapWhereTheThreadShouldBeAwake) {
  const RecentWaits waits = after({10ms});
  const nanoseconds nap = waits.limit(1ms, nanoseconds(9ms).count());
  EXPECT_LT(nap, 1ms);
  EXPECT_TRUE(is_awake_at(waits, 9ms + nap));
}

TEST(RecentWaits, ForgetTheOldestOfFiveLengths) {
  const RecentWaits waits = after({10ms, 20ms, 30ms, 40ms, 50ms});
  EXPECT_FALSE(is_awake_at(waits, 10ms));
  EXPECT_TRUE(is_awake_at(waits, 20ms));
}

TEST(RecentWaits, CountARepeatedLengthOnce) {
  EXPECT_TRUE(is_awake_at(after({50ms, 10ms, 10010us, 9990us, 10ms, 10ms}), 50ms));
}

TEST(RecentWaits, KeepAThreadAwakeForLittleOfALongWait) {
  const RecentWaits waits = after({400ms, 600ms, 800ms, 990ms});
  nanoseconds awake{};
  for (nanoseconds waited{}; waited < 1s; waited += 100us) {
    if (is_awake_at(waits, waited)) awake += 100us;
  }
  EXPECT_LT(awake, 30ms);
}

}  // namespace
}  // namespace culvert
