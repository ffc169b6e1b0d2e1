// Whole workloads, with each thing that they depend on failing in turn.

#include "tests/support/sweep.hpp"

#include "tests/api/robustness/workloads.hpp"

namespace culvert::test {
namespace {

const Environment kTwoDevices = {{"CULVERT_SIM_DEVICES", "2"}};

class Sweeps : public testing::TestWithParam<Workload> {
 protected:
  void SetUp() override {
    if (!devices().empty() && !GetParam().is_offered()) GTEST_SKIP() << "the device lacks this";
  }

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

/// What is enqueued between two fills may fail, but must not let the second pass the first.
void hold_commands_between_fills(const Trial& trial) {
  const Context context = make_context();
  const Queue queue = create(clCreateCommandQueue, context, device(), 0);
  const Queue other = create(clCreateCommandQueue, context, device(), 0);
  const Memory buffer = create(clCreateBuffer, context, 0, 4, nullptr);
  const Event start = create(clCreateUserEvent, context);
  const Event other_start = create(clCreateUserEvent, context);
  const cl_int values[] = {1, 2};
  check(clEnqueueFillBuffer(queue, buffer, &values[0], 4, 0, 4, 1, start.list(), nullptr));
  Event markers[3];
  trial([&] {
    for (Event& each : markers) check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, each.out()));
  });
  check(clEnqueueFillBuffer(queue, buffer, &values[1], 4, 0, 4, 0, nullptr, nullptr));

  // Once the driver has resumed a later command, it has had the chance to resume that one too soon.
  check(clEnqueueMarkerWithWaitList(other, 1, other_start.list(), nullptr));
  check(clSetUserEventStatus(other_start, CL_COMPLETE));
  check(clFinish(other));

  check(clSetUserEventStatus(start, CL_COMPLETE));
  cl_int last = 0;
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &last, 0, nullptr, nullptr));
  EXPECT_EQ(last, values[1]);
}

TEST(HeldCommands, KeepTheirOrderWhicheverHostAllocationFails) {
  sweep_host_allocations({}, hold_commands_between_fills);
}

}  // namespace
}  // namespace culvert::test
