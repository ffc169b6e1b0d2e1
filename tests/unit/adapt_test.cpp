// The choices of adapting, apart from any clock or compiler.

#include <gmock/gmock.h>

#include "lib/runtime/adapt/demand.hpp"
#include "lib/runtime/adapt/tunings.hpp"

namespace culvert::runtime::adapt {
namespace {

using binary::Tuning;

Assumptions launch_with(std::uint64_t size, std::uint64_t step) {
  return {.known_integers = 0b11,
          .integers = {size, step},
          .local_size = {64, 1, 1},
          .global_size = {size, 1, 1},
          .zero_offset = true,
          .small_range = true,
          .aligned = 0b11,
          .unaliased = 0b11};
}

Verdict verdict_of(std::vector<Ratio> comparisons) {
  return judge(comparisons);
}

TEST(Assuming, EachFactMustHold) {
  const Assumptions assumed = launch_with(128, 1);
  EXPECT_TRUE(holds(assumed, assumed));
  const std::function<void(Assumptions&)> changes[] = {
      [](Assumptions& launch) { launch.integers[1] = 2; },
      [](Assumptions& launch) { launch.local_size[1] = 2; },
      [](Assumptions& launch) { launch.global_size[2] = 2; },
      [](Assumptions& launch) { launch.zero_offset = false; },
      [](Assumptions& launch) { launch.small_range = false; },
      [](Assumptions& launch) { launch.aligned = 0b01; },
      [](Assumptions& launch) { launch.unaliased = 0b10; }};
  for (const auto& change : changes) {
    Assumptions launch = assumed;
    change(launch);
    EXPECT_FALSE(holds(assumed, launch));
    const Assumptions both = common(assumed, launch);
    EXPECT_TRUE(holds(both, assumed) && holds(both, launch));
    EXPECT_LT(strength(both), strength(assumed));
  }
}

TEST(Demand, AssumesOnlyWhatDoesNotChange) {
  Demand demand;
  for (std::uint64_t step = 0; step < 1000; ++step) demand.note(launch_with(128, step), false);
  const Demand::Wish wish = demand.take_unserved();
  EXPECT_FALSE(wish.recurs);
  EXPECT_EQ(wish.assumptions.known_integers, 0b01U);
  EXPECT_EQ(wish.assumptions.global_size[0], 128U);
  EXPECT_EQ(demand.unserved(), 0U);
}

TEST(Demand, GivesLaunchesThatAlternateAVariantEach) {
  Demand demand;
  for (std::uint64_t step = 0; step < 11; ++step) demand.note(launch_with(128, step % 2), false);
  EXPECT_EQ(demand.take_unserved().assumptions, launch_with(128, 0));
  EXPECT_EQ(demand.take_unserved().assumptions, launch_with(128, 1));
}

TEST(Demand, FindsAServedLaunchThatRecurs) {
  Demand demand;
  for (int time = 0; time < 9; ++time) demand.note(launch_with(128, 1), true);
  EXPECT_EQ(demand.unserved(), 0U);
  EXPECT_EQ(demand.take_frequent(10), std::nullopt);
  EXPECT_EQ(demand.take_frequent(9), launch_with(128, 1));
}

TEST(Verdicts, ComeEarlyOnlyWhenClear) {
  EXPECT_EQ(verdict_of({300, 300}), Verdict::open);
  EXPECT_EQ(verdict_of({300, 300, 300}), Verdict::faster);
  EXPECT_EQ(verdict_of({3000}), Verdict::open);
  EXPECT_EQ(verdict_of({1200, 1200}), Verdict::not_faster);
  EXPECT_EQ(verdict_of({300, 1200, 300, 300}), Verdict::open);
}

TEST(Verdicts, CountDoubtAgainstTheVariant) {
  EXPECT_EQ(verdict_of({960, 960, 1500, 960, 960, 960, 960}), Verdict::faster);
  EXPECT_EQ(verdict_of({980, 980, 980, 980, 980, 980, 980}), Verdict::not_faster);
  std::vector<Ratio> erratic;
  while (judge(erratic) == Verdict::open) erratic.push_back(erratic.size() % 3 == 1 ? 2000 : 500);
  EXPECT_EQ(judge(erratic), Verdict::not_faster);
}

TEST(Verdicts, OutlastAFewSpoiltTimings) {
  EXPECT_EQ(verdict_of({1300, 900, 1100, 900, 900, 900, 900}), Verdict::open);
  EXPECT_EQ(verdict_of({1300, 900, 1100, 900, 900, 900, 900, 900}), Verdict::faster);
}

/// What is tried, if the variants at `winners` are the faster ones.
std::vector<Tuning> tunings_tried(bool combines, std::uint32_t registers,
                                  std::initializer_list<std::size_t> winners) {
  Trials record;
  while (const std::optional<Tuning> tuning = next_tuning(record, {65536, 2048})) {
    const bool wins = std::ranges::count(winners, record.trials.size()) > 0;
    record.trials.push_back({.tuning = *tuning,
                             .verdict = wins ? Verdict::faster : Verdict::not_faster,
                             .code_digest = "digest",
                             .combined = combines && tuning->combine,
                             .registers = registers,
                             .block_threads = 256});
  }
  std::vector<Tuning> tried;
  tried.reserve(record.trials.size());
  for (const Trial& trial : record.trials) tried.push_back(trial.tuning);
  return tried;
}

TEST(Tunings, BuildOnTheBestSoFarAndComeToAnEnd) {
  EXPECT_EQ(tunings_tried(true, 64, {0, 1, 2}),
            (std::vector<Tuning>{{true}, {}, {false, true}, {false, true, 5}, {false, true, 1}}));
  EXPECT_EQ(tunings_tried(false, 32, {}),
            (std::vector<Tuning>{{true}, {true, true}, {true, false, 1}}));
  EXPECT_EQ(tunings_tried(false, 128, {2}),
            (std::vector<Tuning>{{true}, {true, true}, {true, false, 3}}));
}

}  // namespace
}  // namespace culvert::runtime::adapt
