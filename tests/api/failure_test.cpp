// When things go wrong: memory runs out, a kernel faults, a CUDA call fails.

#include <future>

#include "lib/support/error.hpp"
#include "tests/support/cuda.hpp"
#include "tests/support/driver_library.hpp"
#include "tests/support/waiting.hpp"

namespace culvert::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using OutOfMemory = ApiTest;
using Faults = ApiTest;
using FailingCudaCall = ApiTest;

const auto kOutOfSomething =
    AnyOf(CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY);

/// Makes a buffer and touches it, since its memory may be taken only then.
cl_int try_buffer(cl_context context, cl_command_queue queue, std::size_t size, cl_int mark,
                  Memory& buffer) {
  cl_int code = CL_SUCCESS;
  buffer = Memory(clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, &code));
  if (code != CL_SUCCESS) return code;
  return clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof mark, &mark, 0, nullptr, nullptr);
}

TEST_F(OutOfMemory, IsAnErrorFromWhichTheProgramGoesOn) {
  const std::size_t size = device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) / 8;
  std::vector<Memory> buffers;
  cl_int code = CL_SUCCESS;
  while (code == CL_SUCCESS && buffers.size() < 10) {
    const auto mark = static_cast<cl_int>(buffers.size());
    code = try_buffer(context(), queue(), size, mark, buffers.emplace_back());
  }
  EXPECT_CL(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  buffers.pop_back();
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    cl_int mark = -1;
    ASSERT_OK(
        clEnqueueReadBuffer(queue(), buffers[index], CL_TRUE, 0, 4, &mark, 0, nullptr, nullptr));
    EXPECT_EQ(mark, index);
  }
  // What was released must serve another size too.
  buffers.clear();
  EXPECT_OK(try_buffer(context(), queue(), 5 * size, 0, buffers.emplace_back()));
}

TEST_F(OutOfMemory, IsNotReportedForTheLargestBufferOffered) {
  Memory buffer;
  EXPECT_OK(try_buffer(context(), queue(), device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), 0,
                       buffer));
}

TEST_F(OutOfMemory, NeverComesOfContextsThatAreGone) {
  in_child_process({{"CULVERT_SIM_MEMORY", "32M"}}, [] {
    const PrimaryContext primary;
    const std::size_t quarter = device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) / 4 / 1024 * 1024;
    const std::size_t free_at_first = primary.free_bytes();
    cl_device_id first = device();
    for (cl_int round = 0; round < 100; ++round) {
      {
        const Context fresh = create(clCreateContext, nullptr, 1, &first, nullptr, nullptr);
        const Queue filler = create(clCreateCommandQueue, fresh, first, 0);
        const Memory buffer = create(clCreateBuffer, fresh, 0, quarter, nullptr);
        ASSERT_OK(clEnqueueFillBuffer(filler, buffer, &round, 4, 0, quarter, 0, nullptr, nullptr));
        if (round % 10 != 0) ASSERT_OK(clFinish(filler));
      }
      ASSERT_TRUE(eventually([&] { return primary.free_bytes() > free_at_first - quarter / 2; }));
    }
  });
}

constexpr const char* kFaultSource = R"(
  kernel void innocent(global int* values) { values[0] = 1; }
  kernel void stray(global int* values, ulong far) { values[far] = 1; })";
constexpr cl_ulong kFar = cl_ulong{1} << 45;

TEST_F(Faults, FailEveryOutstandingEventAndWakeEveryWaiter) {
  const auto body = [] {
    const ReportingContext reporting;
    const char* source = kFaultSource;
    const Program program = create(clCreateProgramWithSource, reporting, 1, &source, nullptr);
    check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    const Kernel stray = create(clCreateKernel, program, "stray");
    const Memory buffer = create(clCreateBuffer, reporting, 0, 4, nullptr);
    const Queue first = create(clCreateCommandQueue, reporting, device(), 0);
    const Queue second = create(clCreateCommandQueue, reporting, device(), 0);
    const Queue third = create(clCreateCommandQueue, reporting, device(), 0);
    const Event start = create(clCreateUserEvent, reporting);
    const Event never = create(clCreateUserEvent, reporting);
    set_arguments(stray, buffer, kFar);

    Event faulting;
    Event dependant;
    Event unrelated;
    cl_int value = 0;
    check(clEnqueueTask(first, stray, 1, start.list(), faulting.out()));
    check(clEnqueueReadBuffer(second, buffer, CL_FALSE, 0, 4, &value, 1, faulting.list(),
                              dependant.out()));
    check(clEnqueueTask(third, stray, 1, never.list(), unrelated.out()));
    std::promise<cl_int> told;
    on_status(dependant, CL_COMPLETE, [&](cl_int status) { told.set_value(status); });
    auto waiter =
        std::async(std::launch::async, [&] { return clWaitForEvents(1, dependant.list()); });
    check(clSetUserEventStatus(start, CL_COMPLETE));

    EXPECT_CL(waiter.get(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT_LT(told.get_future().get(), 0);
    EXPECT_LT(status_of(faulting), 0);
    EXPECT_TRUE(eventually([&] { return status_of(unrelated) < 0; }));
    EXPECT_TRUE(
        eventually([&] { return testing::Value(reporting.messages(), HasSubstr("stray")); }));

    EXPECT_NE(clFinish(first), CL_SUCCESS);
    EXPECT_NE(clEnqueueTask(first, stray, 0, nullptr, nullptr), CL_SUCCESS);
    EXPECT_NE(clEnqueueReadBuffer(first, buffer, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
              CL_SUCCESS);
    EXPECT_OK(clSetUserEventStatus(never, CL_COMPLETE));
  };
  EXPECT_THAT(in_child_process({}, body).err,
              AllOf(testing::ContainsRegex("culvert: [^\n]*ILLEGAL_ADDRESS[^\n]*`stray`"),
                    Not(testing::ContainsRegex("culvert: .*culvert: "))));
}

TEST_F(Faults, NameTheVeryKernelWhenEachLaunchIsSynchronised) {
  const auto body = [&] {
    const Program program = build(kFaultSource);
    const Kernel innocent = make_kernel(program, "innocent");
    const Kernel stray = make_kernel(program, "stray");
    const Memory buffer = make_buffer(4);
    run(innocent, 1, buffer);
    set_arguments(stray, buffer, kFar);
    clEnqueueTask(queue(), stray, 0, nullptr, nullptr);
    clEnqueueTask(queue(), innocent, 0, nullptr, nullptr);
    EXPECT_NE(clFinish(queue()), CL_SUCCESS);
  };
  EXPECT_THAT(in_child_process({{"CULVERT_SYNCHRONIZE", "1"}}, body).err,
              AllOf(HasSubstr("`stray`"), Not(HasSubstr("innocent"))));
}

/// Uses most of what the runtime can do. Throws at the first error, and checks the results if there
/// is none. `precious` was written earlier, and is only read.
void workload(cl_context context, cl_mem precious, const std::vector<cl_device_id>& all) {
  constexpr std::size_t kCount = 1 << 17;
  const auto ok = [](cl_int code) { require(code == CL_SUCCESS, code, "a call failed"); };
  const auto make = [&](auto function, const auto&... arguments) {
    cl_int code = CL_SUCCESS;
    Owned object(function(arguments..., &code));
    ok(code);
    return object;
  };
  const char* source = R"(kernel void add(global int* to, global const int* from) {
    to[get_global_id(0)] += from[get_global_id(0)]; })";
  const Program program = make(clCreateProgramWithSource, context, 1, &source, nullptr);
  ok(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  const Kernel add = make(clCreateKernel, program, "add");

  std::vector<cl_int> input(kCount, 20);
  std::vector<cl_int> output(kCount);
  const Queue first = make(clCreateCommandQueue, context, all.front(), CL_QUEUE_PROFILING_ENABLE);
  const Queue second =
      make(clCreateCommandQueue, context, all.back(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Memory plain = make(clCreateBuffer, context, 0, 4 * kCount, nullptr);
  const Memory pinned = make(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, 16, nullptr);
  const Event start = make(clCreateUserEvent, context);
  // However this ends, nothing may still use the host's memory.
  const std::shared_ptr<void> finisher(nullptr, [&](void*) {
    clSetUserEventStatus(start, -1);
    for (cl_command_queue each : {first.get(), second.get()}) clFinish(each);
  });

  const cl_int pattern[] = {100, 200};
  const std::size_t four = 4;
  std::array<Event, 6> events;
  ok(clEnqueueFillBuffer(first, pinned, pattern, 8, 0, 16, 0, nullptr, events[0].out()));
  ok(clEnqueueWriteBuffer(first, plain, CL_FALSE, 0, 4 * kCount, input.data(), 1, start.list(),
                          events[1].out()));
  ok(clSetKernelArg(add, 0, sizeof(cl_mem), plain.list()));
  ok(clSetKernelArg(add, 1, sizeof(cl_mem), &precious));
  ok(clEnqueueNDRangeKernel(first, add, 1, nullptr, &four, nullptr, 0, nullptr, events[2].out()));
  ok(clSetUserEventStatus(start, CL_COMPLETE));
  ok(clSetKernelArg(add, 0, sizeof(cl_mem), pinned.list()));
  ok(clSetKernelArg(add, 1, sizeof(cl_mem), plain.list()));
  ok(clEnqueueNDRangeKernel(second, add, 1, nullptr, &four, nullptr, 1, events[2].list(),
                            events[3].out()));
  ok(clEnqueueCopyBuffer(second, pinned, plain, 0, 16, 16, 1, events[3].list(), events[4].out()));
  cl_int code = CL_SUCCESS;
  void* mapped = clEnqueueMapBuffer(first, pinned, CL_TRUE, CL_MAP_WRITE, 0, 16, 1,
                                    events[4].list(), nullptr, &code);
  ok(code);
  const cl_int seen = *static_cast<cl_int*>(mapped);
  ok(clEnqueueUnmapMemObject(first, pinned, mapped, 0, nullptr, events[5].out()));
  ok(clEnqueueReadBuffer(first, plain, CL_TRUE, 0, 4 * kCount, output.data(), 0, nullptr, nullptr));
  for (const Event& event : events) ok(clWaitForEvents(1, event.list()));

  EXPECT_EQ(seen, 121);
  EXPECT_THAT(std::span(output).first(9), ElementsAre(21, 22, 23, 24, 121, 222, 123, 224, 20));
  EXPECT_EQ(output.back(), 20);
}

/// Runs the workload again and again, with the first of something failing, then the second, and so
/// on, until it runs to its end first.
void fail_each_in_turn(const std::function<void(std::uint64_t)>& fail_nth,
                       const std::function<std::uint64_t()>& failures) {
  const std::vector<cl_device_id> all = devices();
  for (std::uint64_t nth = 1; failures() == nth - 1 && !testing::Test::HasFailure(); ++nth) {
    SCOPED_TRACE(fmt::format("number {} fails", nth));
    const Context shared =
        create(clCreateContext, nullptr, all.size(), all.data(), nullptr, nullptr);
    std::array<cl_int, 4> values = {1, 2, 3, 4};
    const Memory precious = create(clCreateBuffer, shared, CL_MEM_COPY_HOST_PTR, 16, values.data());
    fail_nth(nth);
    try {
      workload(shared, precious, all);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(), AnyOf(kOutOfSomething, CL_BUILD_PROGRAM_FAILURE,
                                      CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
          << error.what();
    }
    fail_nth(0);
    values = {};
    ASSERT_OK(clEnqueueReadBuffer(create(clCreateCommandQueue, shared, all.back(), 0), precious,
                                  CL_TRUE, 0, 16, values.data(), 0, nullptr, nullptr));
    EXPECT_THAT(values, ElementsAre(1, 2, 3, 4));
  }
  EXPECT_GT(failures(), 50U);
  // Nothing is left once the last context has gone.
  EXPECT_TRUE(eventually([] { return live_resources() == 0; })) << live_resources();
}

TEST_F(OutOfMemory, OnTheHostGivesALegalCodeAndLosesNothingWhereverItHappens) {
  in_child_process({{"CULVERT_SIM_DEVICES", "2"}}, [] {
    if (!fail_host_allocation(0)) GTEST_SKIP() << "a sanitizer allocates for the driver";
    fail_each_in_turn(fail_host_allocation, failed_host_allocations);
  });
}

TEST_F(FailingCudaCall, GivesALegalCodeAndLosesNothingWhicheverItIs) {
  in_child_process({{"CULVERT_SIM_DEVICES", "2"}}, [] {
    if (!is_simulated()) GTEST_SKIP() << "only the simulator fails on request";
    fail_each_in_turn(CUDA(cuSimFailCall), [] { return simulator_counters()->injected_failures; });
  });
}

TEST_F(FailingCudaCall, IsReportedByTheNextWaitIfItsCommandHasNoEvent) {
  in_child_process({}, [&] {
    if (!is_simulated()) GTEST_SKIP() << "only the simulator fails on request";
    const Memory buffer = buffer_of<cl_int>({1});
    const Event start = make_user_event();
    const cl_int value = 2;
    ASSERT_OK(clEnqueueFillBuffer(queue(), buffer, &value, 4, 0, 4, 1, start.list(), nullptr));
    const std::uint64_t failures = simulator_counters()->injected_failures;
    CUDA(cuSimFailCall)(1);
    ASSERT_OK(clSetUserEventStatus(start, CL_COMPLETE));
    ASSERT_TRUE(eventually([&] { return simulator_counters()->injected_failures > failures; }));
    EXPECT_CL(clFinish(queue()), CL_OUT_OF_RESOURCES);
    EXPECT_THAT(read<cl_int>(buffer), ElementsAre(1));
  });
}

}  // namespace
}  // namespace culvert::test
