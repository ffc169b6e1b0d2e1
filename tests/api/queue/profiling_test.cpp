// The times that an event records.

#include <thread>

#include "tests/api/queue/scheduling_fixture.hpp"

namespace culvert::test {
namespace {

using Profiling = Scheduling;

std::vector<cl_ulong> times_of(cl_event event) {
  wait_for(event);
  std::vector<cl_ulong> times;
  for (cl_profiling_info query = CL_PROFILING_COMMAND_QUEUED;
       query <= CL_PROFILING_COMMAND_COMPLETE; ++query) {
    times.push_back(info<cl_ulong>(clGetEventProfilingInfo, event, query));
  }
  return times;
}

TEST_F(Profiling, IsOfferedOnlyForFinishedCommandsOfQueuesThatAsk) {
  const auto ask = [](cl_event event) {
    cl_ulong time = 0;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  };
  const Event start = make_user_event();
  const Event profiled = append(make_queue(CL_QUEUE_PROFILING_ENABLE), 1, {start});
  const Event plain = append(queue(), 1, {profiled});
  EXPECT_CL(ask(profiled), CL_PROFILING_INFO_NOT_AVAILABLE);
  complete(start);
  wait_for(plain);
  EXPECT_OK(ask(profiled));
  EXPECT_CL(ask(plain), CL_PROFILING_INFO_NOT_AVAILABLE);
  EXPECT_CL(ask(start), CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(Profiling, OrdersTheTimesOfOneCommandAndOfTheNext) {
  const Queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
  std::vector<cl_int> host(1 << 16);
  const Memory buffer = make_buffer(4 * host.size());
  std::vector<Event> events;
  for (int round = 0; round < 30; ++round) {
    events.push_back(append(timed, 0));
    events.push_back(marker(timed));
    ASSERT_OK(clEnqueueWriteBuffer(timed, buffer, round % 2, 0, round % 3 ? 4 : 4 * host.size(),
                                   host.data(), 0, nullptr, events.emplace_back().out()));
    ASSERT_OK(clEnqueueReadBuffer(timed, buffer, round % 2, 0, 4 * host.size(), host.data(), 0,
                                  nullptr, events.emplace_back().out()));
  }
  cl_ulong previous_end = 0;
  for (const Event& event : events) {
    const std::vector<cl_ulong> times = times_of(event);
    EXPECT_TRUE(std::ranges::is_sorted(times)) << testing::PrintToString(times);
    EXPECT_LE(previous_end, times[2]);
    EXPECT_EQ(times_of(event), times);
    previous_end = times[3];
  }
}

TEST_F(Profiling, SharesItsClockWithTheDeviceTimer) {
  const auto now = [] {
    cl_ulong on_device = 0;
    cl_ulong on_host = 0;
    check(clGetDeviceAndHostTimer(device(), &on_device, &on_host));
    return on_device;
  };
  Gate gate(context());
  const Queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
  const cl_ulong before = now();
  const Event& event = gate.close(timed);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const cl_ulong during = now();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  gate.open();
  const std::vector<cl_ulong> times = times_of(event);
  EXPECT_LE(before, times[0]);
  EXPECT_LT(times[2], during);
  EXPECT_GT(times[3], during);
  EXPECT_LE(times[3], now());
}

TEST_F(Profiling, KeepsADurationWhenTheClockOfTheGpuHasFallenBehind) {
  if (!is_simulated()) GTEST_SKIP() << "only the simulator's clock can be slowed";
  in_child_process({{"CULVERT_SIM_CLOCK_RATE", "800000"}}, [&] {
    Gate gate(context());
    const Queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const Event& event = gate.close(timed);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    gate.open();
    const std::vector<cl_ulong> times = times_of(event);
    EXPECT_TRUE(std::ranges::is_sorted(times)) << testing::PrintToString(times);
    EXPECT_GT(times[3] - times[2], 7'000'000U);
  });
}

}  // namespace
}  // namespace culvert::test
