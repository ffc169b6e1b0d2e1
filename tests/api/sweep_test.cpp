// Whole workloads, with each thing that they depend on failing in turn.

#include "tests/support/sweep.hpp"

#include "tests/api/workloads.hpp"

namespace culvert::test {
namespace {

const Environment kTwoDevices = {{"CULVERT_SIM_DEVICES", "2"}};

class Sweeps : public testing::TestWithParam<Workload> {
 protected:
  static void round(const Trial& trial) {
    const Scene scene;
    trial([&] { GetParam().run(scene); });
    scene.expect_intact();
  }
};

INSTANTIATE_TEST_SUITE_P(, Sweeps, testing::ValuesIn(workloads().begin(), workloads().end()),
                         testing::PrintToStringParamName());

TEST_P(Sweeps, OfHostAllocationsGiveALegalCodeAndLoseNothing) {
  sweep_host_allocations(kTwoDevices, round);
}

TEST_P(Sweeps, OfCudaCallsGiveALegalCodeAndLoseNothing) {
  sweep_cuda_calls(kTwoDevices, round);
}

}  // namespace
}  // namespace culvert::test
