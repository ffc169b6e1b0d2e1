#include "tests/support/sweep.hpp"

#include <filesystem>

#include "tests/support/cuda.hpp"
#include "tests/support/driver_library.hpp"
#include "tests/support/waiting.hpp"

namespace culvert::test {
namespace {

void fail_each_in_turn(const Round& round, const std::function<void(std::uint64_t)>& fail_nth,
                       const std::function<std::uint64_t()>& failures) {
  // What is done only once, such as a build that is not in the cache, would shift the numbers.
  round([](const auto& workload) { workload(); });
  const std::size_t descriptors = open_descriptors();
  for (std::uint64_t nth = 1; failures() == nth - 1 && !testing::Test::HasFailure(); ++nth) {
    SCOPED_TRACE(fmt::format("number {} fails", nth));
    round([&](const auto& workload) {
      fail_nth(nth);
      try {
        workload();
      } catch (const Error& error) {
        EXPECT_THAT(error.code(),
                    testing::AnyOf(CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
                                   CL_OUT_OF_HOST_MEMORY, CL_BUILD_PROGRAM_FAILURE,
                                   CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
            << error.what();
      }
      fail_nth(0);
    });
  }
  EXPECT_GT(failures(), 10U);
  // Nothing is left once the last context has gone.
  EXPECT_TRUE(eventually([] { return live_resources() == 0; })) << live_resources();
  EXPECT_TRUE(eventually([&] { return open_descriptors() <= descriptors; }));
  fmt::print("{}", failures());
}

void count_in_child(const Environment& environment, const std::function<void()>& sweep) {
  testing::Test::RecordProperty("injected", in_child_process(environment, sweep).out);
}

}  // namespace

std::size_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

void sweep_host_allocations(const Environment& environment, const Round& round) {
  count_in_child(environment, [&] {
    if (!fail_host_allocation(0)) GTEST_SKIP() << "a sanitizer allocates for the driver";
    fail_each_in_turn(round, fail_host_allocation, failed_host_allocations);
  });
}

void sweep_cuda_calls(const Environment& environment, const Round& round) {
  count_in_child(environment, [&] {
    if (!is_simulated()) GTEST_SKIP() << "only the simulator fails on request";
    fail_each_in_turn(round, CUDA(cuSimFailCall),
                      [] { return simulator_counters()->injected_failures; });
  });
}

}  // namespace culvert::test
