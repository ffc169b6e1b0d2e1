// Whole workloads, with each thing that they depend on failing in turn.

#include <fmt/core.h>

#include "lib/support/error.hpp"
#include "tests/api/workloads.hpp"
#include "tests/support/cuda.hpp"
#include "tests/support/driver_library.hpp"
#include "tests/support/waiting.hpp"

namespace culvert::test {
namespace {

/// Runs a workload again and again, with the first of something failing, then the second, and so
/// on, until it runs to its end first.
void fail_each_in_turn(const Workload& workload, const std::function<void(std::uint64_t)>& fail_nth,
                       const std::function<std::uint64_t()>& failures) {
  // What is done only once, such as a build that is not in the cache, would shift the numbers.
  workload.run(Scene());
  for (std::uint64_t nth = 1; failures() == nth - 1 && !testing::Test::HasFailure(); ++nth) {
    SCOPED_TRACE(fmt::format("number {} fails", nth));
    const Scene scene;
    fail_nth(nth);
    try {
      workload.run(scene);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(),
                  testing::AnyOf(CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
                                 CL_OUT_OF_HOST_MEMORY, CL_BUILD_PROGRAM_FAILURE,
                                 CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
          << error.what();
    }
    fail_nth(0);
    scene.expect_intact();
  }
  EXPECT_GT(failures(), 20U);
  // Nothing is left once the last context has gone.
  EXPECT_TRUE(eventually([] { return live_resources() == 0; })) << live_resources();
  fmt::print("{}", failures());
}

class Sweeps : public testing::TestWithParam<Workload> {
 protected:
  static void sweep(const std::function<void()>& body) {
    RecordProperty("failures", in_child_process({{"CULVERT_SIM_DEVICES", "2"}}, body).out);
  }
};

INSTANTIATE_TEST_SUITE_P(, Sweeps, testing::ValuesIn(workloads().begin(), workloads().end()),
                         testing::PrintToStringParamName());

TEST_P(Sweeps, OfHostAllocationsGiveALegalCodeAndLoseNothing) {
  sweep([] {
    if (!fail_host_allocation(0)) GTEST_SKIP() << "a sanitizer allocates for the driver";
    fail_each_in_turn(GetParam(), fail_host_allocation, failed_host_allocations);
  });
}

TEST_P(Sweeps, OfCudaCallsGiveALegalCodeAndLoseNothing) {
  sweep([] {
    if (!is_simulated()) GTEST_SKIP() << "only the simulator fails on request";
    fail_each_in_turn(GetParam(), CUDA(cuSimFailCall),
                      [] { return simulator_counters()->injected_failures; });
  });
}

}  // namespace
}  // namespace culvert::test
