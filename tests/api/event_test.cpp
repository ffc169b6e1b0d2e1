// When commands run: events, user events, callbacks, markers, barriers and profiling.

#include <future>
#include <thread>

#include "tests/support/waiting.hpp"

namespace culvert::test {
namespace {

using testing::ElementsAre;

using Events = std::vector<cl_event>;

constexpr cl_command_queue_properties kOutOfOrder = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

/// Commands that leave a record of their order: each appends a digit to one number.
class Scheduling : public ApiTest {
 protected:
  void SetUp() override {
    append_ =
        build_kernel("kernel void append(global int* n, int digit) { *n = *n * 10 + digit; }");
    number_ = buffer_of<cl_int>({0});
  }

  Event append(cl_command_queue target, cl_int digit, const Events& after = {}) {
    set_arguments(append_, number_, digit);
    Event event;
    check(clEnqueueTask(target, append_, after.size(), list_of(after), event.out()));
    return event;
  }

  static Event marker(cl_command_queue target, const Events& after = {}) {
    Event event;
    check(clEnqueueMarkerWithWaitList(target, after.size(), list_of(after), event.out()));
    return event;
  }

  static const cl_event* list_of(const Events& events) {
    return events.empty() ? nullptr : events.data();
  }

  static void complete(cl_event event) { check(clSetUserEventStatus(event, CL_COMPLETE)); }

  cl_int number() { return read<cl_int>(number_).front(); }
  cl_mem number_buffer() const { return number_; }

 private:
  Kernel append_;
  Memory number_;
};

using UserEvents = Scheduling;
using Callbacks = Scheduling;
using Profiling = Scheduling;

TEST_F(Scheduling, DescribesEachCommandsEvent) {
  const Event event = append(queue(), 1);
  wait_for(event);
  EXPECT_EQ(status_of(event), CL_COMPLETE);
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_TASK);
  EXPECT_EQ(info<cl_command_queue>(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE), queue());
  EXPECT_EQ(info<cl_context>(clGetEventInfo, event, CL_EVENT_CONTEXT), context());
  EXPECT_CL(clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_EVENT);
}

TEST_F(Scheduling, FinishesACommandThatIsOnlyPolled) {
  const Event event = append(queue(), 1);
  ASSERT_OK(clFlush(queue()));
  EXPECT_TRUE(eventually([&] { return status_of(event) == CL_COMPLETE; }));
}

TEST_F(Scheduling, OrdersCommandsAcrossQueuesByTheirEvents) {
  Gate gate(context());
  const Queue queues[] = {make_queue(), make_queue(kOutOfOrder), make_queue()};
  Event last = append(queues[0], 1, {gate.close(queue())});
  for (cl_int digit = 2; digit <= 8; ++digit) last = append(queues[digit % 3], digit, {last});
  EXPECT_GT(status_of(last), CL_COMPLETE);
  gate.open();
  wait_for(last);
  EXPECT_EQ(number(), 12345678);
}

TEST_F(Scheduling, CompletesAnEventWhileALaterKernelStillRuns) {
  Gate gate(context());
  const Event early = append(queue(), 1);
  gate.close(queue());
  wait_for(early);
  EXPECT_TRUE(gate.holds());
}

TEST_F(Scheduling, OverlapsCommandsOfAnOutOfOrderQueueUpToABarrier) {
  Gate gate(context());
  const Queue loose = make_queue(kOutOfOrder);
  gate.close(loose);
  for (cl_int digit = 1; digit <= 3; ++digit) wait_for(append(loose, digit));
  const Event everything = marker(loose);
  wait_for(append(loose, 4));
  ASSERT_OK(clEnqueueBarrierWithWaitList(loose, 0, nullptr, nullptr));
  const Event behind = append(loose, 5);
  EXPECT_EQ(number(), 1234);
  EXPECT_GT(status_of(everything), CL_COMPLETE);
  EXPECT_GT(status_of(behind), CL_COMPLETE);
  gate.open();
  ASSERT_OK(clFinish(loose));
  EXPECT_EQ(status_of(everything), CL_COMPLETE);
  EXPECT_EQ(number(), 12345);
}

TEST_F(Scheduling, NeverQueuesAnIndependentCommandBehindALongOne) {
  Gate gate(context());
  const Queue loose = make_queue(kOutOfOrder);
  const Kernel signal = build_kernel("kernel void signal(global int* seen, int n) { *seen = n; }");
  auto* seen = static_cast<cl_int*>(clSVMAlloc(context(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
  *seen = 0;
  check(clSetKernelArgSVMPointer(signal, 0, seen));
  gate.close(loose);
  // With no event to wait on, the queue is never shown that a command has finished.
  for (cl_int round = 1; round <= 100; ++round) {
    set_argument(signal, 1, round);
    ASSERT_OK(clEnqueueTask(loose, signal, 0, nullptr, nullptr));
    ASSERT_TRUE(eventually([&] { return std::atomic_ref(*seen).load() == round; }));
  }
  EXPECT_TRUE(gate.holds());
  clSVMFree(context(), seen);
}

TEST_F(Scheduling, ReturnsAtOnceFromPageableTransfersBehindALongKernel) {
  for (const std::size_t count : {std::size_t{1}, std::size_t{3} << 20}) {
    Gate gate(context());
    const std::size_t size = count * sizeof(cl_int);
    const Memory buffer = make_buffer(size);
    const std::vector<cl_int> source(count, 7);
    std::vector<cl_int> target(count);
    gate.close(queue());
    ASSERT_OK(clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, 0, size, source.data(), 0, nullptr,
                                   nullptr));
    ASSERT_OK(clEnqueueReadBuffer(queue(), buffer, CL_FALSE, 0, size, target.data(), 0, nullptr,
                                  nullptr));
    cl_int code = CL_SUCCESS;
    void* mapped = clEnqueueMapBuffer(queue(), buffer, CL_FALSE, CL_MAP_WRITE, 0, size, 0, nullptr,
                                      nullptr, &code);
    ASSERT_OK(code);
    ASSERT_OK(clEnqueueUnmapMemObject(queue(), buffer, mapped, 0, nullptr, nullptr));
    ASSERT_OK(clFlush(queue()));
    EXPECT_TRUE(gate.holds());
    gate.open();
    ASSERT_OK(clFinish(queue()));
    EXPECT_TRUE(target == source);
  }
}

TEST_F(Scheduling, TransfersPageableMemoryOnOneQueueWhileAnothersWaitsForAKernel) {
  Gate gate(context());
  const std::vector<cl_int> source(1 << 20, 7);
  const Memory held = make_buffer(4 << 20);
  const Memory free = make_buffer(4 << 20);
  const Queue other = make_queue();
  gate.close(other);
  ASSERT_OK(
      clEnqueueWriteBuffer(other, held, CL_FALSE, 0, 4 << 20, source.data(), 0, nullptr, nullptr));
  write(free, source);
  EXPECT_TRUE(read<cl_int>(free) == source);
  EXPECT_TRUE(gate.holds());
  gate.open();
  ASSERT_OK(clFinish(other));
}

TEST_F(Scheduling, ReturnsAtOnceFromSmallWritesOnAnIdleQueueWhileAnotherIsBusy) {
  Gate gate(context());
  const cl_int seven = 7;
  const Memory first = make_buffer(sizeof seven);
  const Memory last = make_buffer(sizeof seven);
  void* shared = clSVMAlloc(context(), CL_MEM_READ_WRITE, sizeof seven, 0);
  const Queue other = make_queue();
  cl_event running = gate.close(other);
  write<cl_int>(first, {seven});
  ASSERT_OK(
      clEnqueueSVMMemcpy(queue(), CL_TRUE, shared, &seven, sizeof seven, 0, nullptr, nullptr));
  ASSERT_OK(
      clEnqueueWriteBuffer(queue(), last, CL_FALSE, 0, sizeof seven, &seven, 1, &running, nullptr));
  EXPECT_TRUE(gate.holds());
  gate.open();
  cl_int copied = 0;
  ASSERT_OK(
      clEnqueueSVMMemcpy(queue(), CL_TRUE, &copied, shared, sizeof seven, 0, nullptr, nullptr));
  EXPECT_EQ(copied, seven);
  EXPECT_EQ(read<cl_int>(first).front(), seven);
  EXPECT_EQ(read<cl_int>(last).front(), seven);
  clSVMFree(context(), shared);
}

TEST_F(Scheduling, TakesMoreCommandsBehindALongKernelThanAStreamHolds) {
  Gate gate(context());
  gate.close(queue());
  for (int count = 0; count < 3000; ++count) append(queue(), 0);
  append(queue(), 5);
  EXPECT_TRUE(gate.holds());
  gate.open();
  EXPECT_EQ(number(), 5);
}

TEST_F(Scheduling, ReadsAWritesSourceOnlyAfterAReadThatFillsIt) {
  for (const std::size_t count : {std::size_t{1}, std::size_t{1} << 20}) {
    Gate gate(context());
    const Memory from = buffer_of(std::vector<cl_int>(count, 7));
    const Memory to = make_buffer(4 * count);
    std::vector<cl_int> between(count);
    gate.close(queue());
    ASSERT_OK(clEnqueueReadBuffer(queue(), from, CL_FALSE, 0, 4 * count, between.data(), 0, nullptr,
                                  nullptr));
    ASSERT_OK(clEnqueueWriteBuffer(queue(), to, CL_FALSE, 0, 4 * count, between.data(), 0, nullptr,
                                   nullptr));
    gate.open();
    EXPECT_EQ(std::ranges::count(read<cl_int>(to), 7), count);
  }
}

TEST_F(Scheduling, RunsTheCommandsOfAReleasedQueue) {
  const Event start = make_user_event();
  const Event event = append(make_queue(), 4, {start});
  complete(start);
  wait_for(event);
  EXPECT_EQ(number(), 4);
}

TEST_F(Scheduling, TakesCommandsForOneQueueFromManyThreads) {
  const Program program = build("kernel void count(global int* n) { atomic_inc(n); }");
  for (const cl_command_queue_properties properties : {cl_bitfield{0}, kOutOfOrder}) {
    const Queue shared = make_queue(properties);
    const Memory counter = buffer_of<cl_int>({0});
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Kernel kernel = make_kernel(program, "count");
        set_arguments(kernel, counter);
        for (int round = 1; round <= 200; ++round) {
          Event event;
          EXPECT_OK(clEnqueueTask(shared, kernel, 0, nullptr, event.out()));
          if (round % 10 == 0) wait_for(event);
          if (round % 25 == 0) EXPECT_OK(clFinish(shared));
        }
      });
    }
    threads.clear();
    EXPECT_THAT(read<cl_int>(counter), ElementsAre(800));
  }
}

TEST_F(UserEvents, AreSetOnceAndOnlyToAnEnd) {
  const Event event = make_user_event();
  EXPECT_EQ(status_of(event), CL_SUBMITTED);
  EXPECT_EQ(info<cl_command_queue>(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE), nullptr);
  EXPECT_CL(clSetUserEventStatus(event, CL_RUNNING), CL_INVALID_VALUE);
  EXPECT_OK(clSetUserEventStatus(event, -5));
  EXPECT_CL(clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_EQ(status_of(event), -5);
}

TEST_F(UserEvents, HoldAnInOrderQueueButOnlyOneCommandOfAnOutOfOrderOne) {
  for (const cl_command_queue_properties properties : {cl_bitfield{0}, kOutOfOrder}) {
    write<cl_int>(number_buffer(), {0});
    const Queue target = make_queue(properties);
    const Event start = make_user_event();
    append(target, 1, {start});
    const Event second = append(target, 2);
    if (properties == kOutOfOrder) wait_for(second);
    EXPECT_EQ(number(), properties == kOutOfOrder ? 2 : 0);
    complete(start);
    ASSERT_OK(clFinish(target));
    EXPECT_EQ(number(), properties == kOutOfOrder ? 21 : 12);
  }
}

TEST_F(UserEvents, HoldAWriteBeforeItReadsItsSource) {
  for (const std::size_t size : {std::size_t{4} << 10, std::size_t{64} << 20}) {
    std::vector<cl_int> source(size / 4, 1);
    const Memory buffer = make_buffer(size);
    const Event start = make_user_event();
    ASSERT_OK(clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, 0, size, source.data(), 1,
                                   start.list(), nullptr));
    ASSERT_OK(clFlush(queue()));
    std::ranges::fill(source, 7);
    complete(start);
    EXPECT_EQ(std::ranges::count(read<cl_int>(buffer), 7), size / 4);
  }
}

TEST_F(UserEvents, HoldOneQueueWhileAnotherBuildsAndFirstLaunchesAKernel) {
  const Event start = make_user_event();
  const Queue held = make_queue();
  const Event event = append(held, 2, {start});
  ASSERT_OK(clFlush(held));
  wait_for(run(build_kernel("kernel void one(global int* n) { *n = 1; }"), 1, number_buffer()));
  complete(start);
  wait_for(event);
  EXPECT_EQ(number(), 12);
}

TEST_F(UserEvents, WakeAThreadThatWaits) {
  const Event start = make_user_event();
  append(queue(), 3, {start});
  auto result = std::async(std::launch::async, [&] { return number(); });
  EXPECT_EQ(result.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  complete(start);
  EXPECT_EQ(result.get(), 3);
}

TEST_F(UserEvents, ThatFailFailTheirDependantsAndNothingElse) {
  const Queue loose = make_queue(kOutOfOrder);
  const Event start = make_user_event();
  const Event direct = append(loose, 1, {start});
  const Event indirect = append(make_queue(), 2, {direct});
  std::promise<cl_int> told;
  on_status(indirect, CL_COMPLETE, [&](cl_int status) { told.set_value(status); });
  ASSERT_OK(clSetUserEventStatus(start, -1));
  EXPECT_CL(clWaitForEvents(1, indirect.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(direct), 0);
  EXPECT_LT(told.get_future().get(), 0);
  cl_int value = 0;
  EXPECT_CL(
      clEnqueueReadBuffer(loose, number_buffer(), CL_TRUE, 0, 4, &value, 1, start.list(), nullptr),
      CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  wait_for(append(loose, 3));
  EXPECT_EQ(number(), 3);
}

TEST_F(UserEvents, ReleaseALongChainWithoutRecursion) {
  for (const cl_int status : {CL_COMPLETE, -1}) {
    const Queue loose = make_queue(kOutOfOrder);
    const Event start = make_user_event();
    Event last = marker(loose, {start});
    for (int count = 0; count < 50000; ++count) last = marker(loose, {last});
    ASSERT_OK(clSetUserEventStatus(start, status));
    clWaitForEvents(1, last.list());
    EXPECT_EQ(status_of(last) == CL_COMPLETE, status == CL_COMPLETE);
  }
}

TEST_F(Callbacks, ComeOnceForEachStatusWithNoOneWaiting) {
  std::array<std::atomic<int>, 3> calls{};
  const Event start = make_user_event();
  const Event event = append(queue(), 1, {start});
  const auto register_all = [&] {
    for (const cl_int status : {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE}) {
      on_status(event, status, [&calls](cl_int reached) { ++calls.at(reached); });
    }
  };
  const auto all_are = [&](int count) {
    return std::count(calls.begin(), calls.end(), count) == 3;
  };
  register_all();
  EXPECT_EQ(calls[CL_COMPLETE], 0);
  complete(start);
  EXPECT_TRUE(eventually([&] { return all_are(1); }));
  register_all();
  EXPECT_TRUE(eventually([&] { return all_are(2); }));
  EXPECT_CL(clSetEventCallback(
                event, CL_QUEUED, [](cl_event, cl_int, void*) {}, nullptr),
            CL_INVALID_VALUE);
}

TEST_F(Callbacks, MayEnqueueAndSetUserEvents) {
  const Event done = make_user_event();
  std::function<void(cl_int)> step = [&](cl_int digit) {
    if (digit > 5) return complete(done);
    on_status(append(queue(), digit), CL_COMPLETE, [&step, digit](cl_int) { step(digit + 1); });
  };
  step(1);
  wait_for(done);
  EXPECT_EQ(number(), 12345);
}

TEST_F(Callbacks, MayBlockOnOtherCommands) {
  std::promise<cl_int> seen;
  const Event start = make_user_event();
  on_status(append(queue(), 1, {start}), CL_COMPLETE, [&](cl_int) {
    append(queue(), 2);
    seen.set_value(number());
  });
  complete(start);
  EXPECT_EQ(seen.get_future().get(), 12);
}

TEST_F(Callbacks, AreNotHeldUpByAnotherQueuesLongKernel) {
  Gate gate(context());
  std::atomic<int> calls = 0;
  const Queue other = make_queue();
  on_status(gate.close(other), CL_COMPLETE, [&](cl_int) { calls += 10; });
  on_status(append(queue(), 1), CL_COMPLETE, [&](cl_int) { calls += 1; });
  EXPECT_TRUE(eventually([&] { return calls == 1; }));
  gate.open();
  EXPECT_TRUE(eventually([&] { return calls == 11; }));
}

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

}  // namespace
}  // namespace culvert::test
