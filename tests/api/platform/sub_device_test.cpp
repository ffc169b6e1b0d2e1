// Sub-devices: making them, keeping kernels within them, and what they share.

#include <set>

#include "tests/api/adapt/adapt_fixture.hpp"
#include "tests/support/command_buffers.hpp"
#include "tests/support/cuda.hpp"
#include "tests/support/waiting.hpp"

// After our own headers, which select the version that it declares.
#include "culvert/cl_cuda_sharing.h"

namespace culvert::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSubsetOf;
using testing::SizeIs;

using Device = Owned<cl_device_id>;
using Properties = std::vector<cl_device_partition_property>;
using Units = std::set<cl_uint>;

constexpr cl_device_partition_property kEqually = CL_DEVICE_PARTITION_EQUALLY;
constexpr cl_device_partition_property kByCounts = CL_DEVICE_PARTITION_BY_COUNTS;
constexpr std::size_t kGroups = 256;

/// Each group marks the multiprocessor that runs it.
constexpr const char* kMark = R"(
  kernel void mark(global uint* seen) {
    uint unit;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
    seen[unit] = 1;
  })";
constexpr const char* kAppend = R"(
  kernel void append(global int* number, int digit) { *number = *number * 10 + digit; })";

cl_int try_split(cl_device_id parent, const Properties& properties) {
  cl_uint count = 0;
  return clCreateSubDevices(parent, properties.data(), 0, nullptr, &count);
}

std::vector<Device> split(cl_device_id parent, const Properties& properties) {
  cl_uint count = 0;
  check(clCreateSubDevices(parent, properties.data(), 0, nullptr, &count));
  std::vector<cl_device_id> handles(count);
  check(clCreateSubDevices(parent, properties.data(), count, handles.data(), nullptr));
  return std::vector<Device>(handles.begin(), handles.end());
}

cl_uint number_of(cl_device_id device, cl_device_info name = CL_DEVICE_MAX_COMPUTE_UNITS) {
  return info<cl_uint>(clGetDeviceInfo, device, name);
}

Units common(const Units& one, const Units& other) {
  Units both;
  std::ranges::set_intersection(one, other, std::inserter(both, both.end()));
  return both;
}

class SubDevices : public AdaptingTest {
 protected:
  /// Runs `body` on a device of at least twelve compute units, with the smallest part's size.
  static ChildOutput partitioned(const std::function<void(cl_uint step)>& body,
                                 Environment environment = {}) {
    environment["CULVERT_SIM_MULTIPROCESSORS"] = "12";
    return in_child_process(environment, [&] {
      const cl_uint most = number_of(device(), CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
      if (most < 6) GTEST_SKIP() << "the device cannot be partitioned so finely";
      body(number_of(device()) / most);
    });
  }

  Queue queue_on(cl_device_id member, cl_command_queue_properties properties = 0) {
    return create(clCreateCommandQueue, context(), member, properties);
  }

  static Event mark(cl_command_queue on, cl_kernel kernel, const Event* after = nullptr) {
    constexpr std::size_t kOne = 1;
    Event event;
    check(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &kGroups, &kOne, after != nullptr ? 1 : 0,
                                 after != nullptr ? after->list() : nullptr, event.out()));
    return event;
  }

  /// A kernel that marks multiprocessors in a buffer of its own.
  struct Marker {
    Memory seen;
    Kernel kernel;

    Units units(cl_command_queue on) const {
      std::array<cl_uint, 1024> marks{};
      check(clFinish(on));
      check(clEnqueueReadBuffer(on, seen, CL_TRUE, 0, sizeof marks, &marks, 0, nullptr, nullptr));
      Units marked;
      for (cl_uint unit = 0; unit < marks.size(); ++unit) {
        if (marks[unit] != 0) marked.insert(unit);
      }
      return marked;
    }
  };

  Marker make_marker() {
    Marker marker{make_buffer(4096), build_kernel(kMark)};
    set_arguments(marker.kernel, marker.seen);
    return marker;
  }

  Units units_used_by(cl_device_id member) {
    const Marker marker = make_marker();
    const Queue own = queue_on(member);
    mark(own, marker.kernel);
    return marker.units(own);
  }

  static cl_int first_of(cl_command_queue on, cl_mem buffer) {
    cl_int value = 0;
    check(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
    return value;
  }
};

TEST_F(SubDevices, AreTheirGpuInAllButTheirComputeUnits) {
  partitioned([](cl_uint step) {
    EXPECT_THAT(device_info<Properties>(CL_DEVICE_PARTITION_PROPERTIES),
                ElementsAre(kEqually, kByCounts));
    EXPECT_THAT(device_info<Properties>(CL_DEVICE_PARTITION_TYPE), IsEmpty());
    EXPECT_EQ(device_info<cl_device_id>(CL_DEVICE_PARENT_DEVICE), nullptr);
    EXPECT_THAT(split(device(), {kEqually, 5 * step, 0}), SizeIs(number_of(device()) / (5 * step)));

    const Properties asked = {kByCounts, 3 * step, step, 0, 0};
    const std::vector<Device> parts = split(device(), asked);
    ASSERT_THAT(parts, SizeIs(2));
    EXPECT_EQ(number_of(parts[0]), 3 * step);
    EXPECT_EQ(number_of(parts[0], CL_DEVICE_PARTITION_MAX_SUB_DEVICES), 3U);
    EXPECT_EQ(number_of(parts[1]), step);
    EXPECT_THAT(info<Properties>(clGetDeviceInfo, parts[1], CL_DEVICE_PARTITION_PROPERTIES),
                ElementsAre(0));
    EXPECT_EQ(info<Properties>(clGetDeviceInfo, parts[1], CL_DEVICE_PARTITION_TYPE), asked);
    EXPECT_EQ(info<cl_device_id>(clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device());
    for (const cl_device_info same : {CL_DEVICE_NAME, CL_DEVICE_EXTENSIONS, CL_DEVICE_PLATFORM,
                                      CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_UUID_KHR}) {
      EXPECT_EQ(info<std::vector<char>>(clGetDeviceInfo, parts[1], same),
                device_info<std::vector<char>>(same));
    }
    EXPECT_THAT(devices(), testing::Not(testing::Contains(parts[0].get())));
    EXPECT_EQ(simulator_counters().value_or(simulator::Counters{}).contexts, 0U);
  });
}

TEST_F(SubDevices, HaveExactlyWhatWasAskedOrAreRefused) {
  const auto body = [&](cl_uint step) {
    const cl_uint all = number_of(device());
    Properties too_many(number_of(device(), CL_DEVICE_PARTITION_MAX_SUB_DEVICES) + 2, 1);
    too_many.front() = kByCounts;
    too_many.insert(too_many.end(), {0, 0});
    const std::pair<Properties, cl_int> refusals[] = {
        {{0}, CL_INVALID_VALUE},
        {{CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0},
         CL_INVALID_VALUE},
        {{kEqually, 0, 0}, CL_INVALID_VALUE},
        {{kEqually, -2, 0}, CL_INVALID_VALUE},
        {{kEqually, step, kEqually, step, 0}, CL_INVALID_VALUE},
        {{kEqually, step + 1, 0}, CL_DEVICE_PARTITION_FAILED},
        {{kEqually, all, 0}, CL_DEVICE_PARTITION_FAILED},
        {{kEqually, all + 1, 0}, CL_INVALID_DEVICE_PARTITION_COUNT},
        {{kByCounts, 0, 0}, CL_INVALID_VALUE},
        {{kByCounts, step, 1, 0, 0}, CL_DEVICE_PARTITION_FAILED},
        {{kByCounts, step, -2, 0, 0}, CL_INVALID_DEVICE_PARTITION_COUNT},
        {{kByCounts, all, step, 0, 0}, CL_INVALID_DEVICE_PARTITION_COUNT},
        {{kByCounts, (std::intptr_t{1} << 32) + step, 0, 0}, CL_INVALID_DEVICE_PARTITION_COUNT},
        {too_many, CL_INVALID_DEVICE_PARTITION_COUNT}};
    for (const auto& [properties, code] : refusals) {
      EXPECT_CL(try_split(device(), properties), code) << testing::PrintToString(properties);
    }
    const Properties smallest = {kEqually, step, 0};
    cl_device_id one = nullptr;
    EXPECT_CL(clCreateSubDevices(device(), smallest.data(), 1, &one, nullptr), CL_INVALID_VALUE);
    EXPECT_CL(clCreateSubDevices(device(), nullptr, 1, &one, nullptr), CL_INVALID_VALUE);
    EXPECT_EQ(one, nullptr);

    const std::vector<Device> parts = split(device(), smallest);
    EXPECT_CL(try_split(parts[0], {kEqually, 1, 0}), CL_INVALID_VALUE);
    use_context(context_of({device(), parts[0]}));
    EXPECT_CL(code_of(clCreateCommandQueue, context(), parts[1], 0), CL_INVALID_DEVICE);
    EXPECT_CL(code_of(EXTENSION(clCreateCommandQueueFromCUDAStreamCULVERT), context(), parts[0], 0,
                      nullptr),
              CL_INVALID_DEVICE);
  };
  const ChildOutput output = partitioned(body, {{"CULVERT_LOG", "1"}});
  if (!IsSkipped()) EXPECT_THAT(output.err, HasSubstr("has a multiple of"));
}

TEST_F(SubDevices, AreOfferedOnlyWithGreenContextsAndOnlyOfWholeSlices) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator passes for another machine";
  for (const Environment& machine : {Environment{{"CULVERT_SIM_PROFILE", "maxwell"}},
                                     Environment{{"CULVERT_SIM_DRIVER", "12040"}}}) {
    in_child_process(machine, [] {
      EXPECT_THAT(device_info<Properties>(CL_DEVICE_PARTITION_PROPERTIES), ElementsAre(0));
      EXPECT_EQ(number_of(device(), CL_DEVICE_PARTITION_MAX_SUB_DEVICES), 0U);
      EXPECT_CL(try_split(device(), {kEqually, 2, 0}), CL_INVALID_VALUE);
    });
  }
  in_child_process({{"CULVERT_SIM_PROFILE", "hopper"}, {"CULVERT_SIM_MULTIPROCESSORS", "7"}}, [] {
    EXPECT_THAT(split(device(), {kEqually, 2, 0}), SizeIs(3));
    EXPECT_CL(try_split(device(), {kByCounts, 6, 1, 0, 0}), CL_DEVICE_PARTITION_FAILED);
  });
}

TEST_F(SubDevices, KeepKernelsOnTheirOwnComputeUnitsAtEveryDepth) {
  partitioned([&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kByCounts, step, 4 * step, 0, 0});
    const std::vector<Device> inner = split(parts[1], {kEqually, 2 * step, 0});
    use_context(context_of({parts[0], device(), parts[1], inner[0], inner[1]}));
    const Units small = units_used_by(parts[0]);
    const Units large = units_used_by(parts[1]);
    const Units left = units_used_by(inner[0]);
    const Units right = units_used_by(inner[1]);
    EXPECT_THAT(small, SizeIs(step));
    EXPECT_THAT(large, SizeIs(4 * step));
    EXPECT_THAT(common(small, large), IsEmpty());
    EXPECT_THAT((std::array{left, right}),
                Each(testing::AllOf(SizeIs(2 * step), IsSubsetOf(large))));
    EXPECT_THAT(common(left, right), IsEmpty());
    EXPECT_GT(units_used_by(device()).size(), 5 * step);
  });
}

/// Batches, command buffers and exchanges of streams could each take a kernel elsewhere.
TEST_F(SubDevices, KeepKernelsThereHoweverTheyAreSubmitted) {
  const auto body = [&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kEqually, step, 0});
    use_context(context_of({device(), parts[0], parts[1]}));
    const Units own = units_used_by(parts[0]);
    const Marker marker = make_marker();
    const Marker elsewhere = make_marker();
    const Queue in_order = queue_on(parts[0]);
    const Queue out_of_order = queue_on(parts[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const Queue others[] = {queue_on(device()), queue_on(parts[1])};

    for (int turn = 0; turn < 100; ++turn) mark(in_order, marker.kernel);
    for (int turn = 0; turn < 20; ++turn) mark(out_of_order, marker.kernel);
    Event last = mark(in_order, marker.kernel);
    for (int turn = 0; turn < 10; ++turn) {
      const Event between = mark(others[turn % 2], elsewhere.kernel, &last);
      last = mark(in_order, marker.kernel, &between);
    }
    const Owned commands = create(khr().clCreateCommandBufferKHR, 1, in_order.list(), nullptr);
    for (int turn = 0; turn < 3; ++turn) {
      const std::size_t one = 1;
      ASSERT_OK(khr().clCommandNDRangeKernelKHR(commands, nullptr, nullptr, marker.kernel, 1,
                                                nullptr, &kGroups, &one, 0, nullptr, nullptr,
                                                nullptr));
    }
    ASSERT_OK(khr().clFinalizeCommandBufferKHR(commands));
    ASSERT_OK(khr().clEnqueueCommandBufferKHR(0, nullptr, commands, 0, nullptr, nullptr));
    ASSERT_OK(clFinish(out_of_order));
    EXPECT_EQ(marker.units(in_order), own);
  };
  partitioned(body, {{"CULVERT_BATCH", "force"}});
}

TEST_F(SubDevices, KeepTheKernelsThatKernelsEnqueue) {
  partitioned([&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kEqually, step, 0});
    use_context(context_of({device(), parts[1]}));
    const cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES,
        CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        0};
    const Queue on_device =
        create(clCreateCommandQueueWithProperties, context(), parts[1], properties);
    const Program program = build(std::string(kMark) + R"(
      kernel void parent(global uint* seen) {
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(256, 1), ^{ mark(seen); });
      })",
                                  "-cl-std=CL2.0");
    const Marker marker{make_buffer(4096), make_kernel(program, "parent")};
    set_arguments(marker.kernel, marker.seen);
    const Queue own = queue_on(parts[1]);
    ASSERT_OK(clEnqueueTask(own, marker.kernel, 0, nullptr, nullptr));
    EXPECT_EQ(marker.units(own), units_used_by(parts[1]));
  });
}

TEST_F(SubDevices, ShareMemoryAndAreOrderedByEvents) {
  const auto body = [&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kEqually, step, 0});
    const std::vector<cl_device_id> members = {parts[0], device(), parts[1], parts[2]};
    use_context(context_of(members));
    const Kernel append = build_kernel(kAppend);
    const Memory number = buffer_of<cl_int>({0});
    const auto before = simulator_counters().value_or(simulator::Counters{});
    std::vector<Queue> queues;
    std::vector<Event> events;
    events.push_back(make_user_event());
    for (cl_int digit = 1; digit <= 8; ++digit) {
      queues.push_back(queue_on(members[digit % 4], CL_QUEUE_PROFILING_ENABLE));
      set_arguments(append, number, digit);
      Event next;
      ASSERT_OK(clEnqueueTask(queues.back(), append, 1, events.back().list(), next.out()));
      events.push_back(std::move(next));
    }
    ASSERT_OK(clSetUserEventStatus(events.front(), CL_COMPLETE));
    wait_for(events.back());
    const auto after = simulator_counters().value_or(simulator::Counters{});
    EXPECT_EQ(after.copies, before.copies);
    EXPECT_EQ(after.device_bytes, before.device_bytes);
    EXPECT_EQ(first_of(queues.front(), number), 12345678);

    const auto time = [&](std::size_t index, cl_profiling_info name) {
      return info<cl_ulong>(clGetEventProfilingInfo, events[index], name);
    };
    for (std::size_t index = 2; index < events.size(); ++index) {
      EXPECT_LE(time(index, CL_PROFILING_COMMAND_START), time(index, CL_PROFILING_COMMAND_END));
      EXPECT_LE(time(index - 1, CL_PROFILING_COMMAND_START), time(index, CL_PROFILING_COMMAND_END));
    }

    // A sibling may fill device memory, which another GPU may not.
    cl_int code = CL_SUCCESS;
    void* word = EXTENSION(clDeviceMemAllocINTEL)(context(), parts[2], nullptr, 4, 0, &code);
    ASSERT_OK(code);
    cl_int value = 7;
    ASSERT_OK(clEnqueueSVMMemFill(queues[1], word, &value, 4, 4, 0, nullptr, nullptr));
    value = 0;
    ASSERT_OK(clEnqueueSVMMemcpy(queues[1], CL_TRUE, &value, word, 4, 0, nullptr, nullptr));
    EXPECT_EQ(value, 7);
    EXPECT_EQ(info<cl_device_id>(EXTENSION(clGetMemAllocInfoINTEL), context(), word,
                                 CL_MEM_ALLOC_DEVICE_INTEL),
              parts[2]);
    clSVMFree(context(), word);
  };
  partitioned(body, {{"CULVERT_SIM_SEED", "3"}});
}

TEST_F(SubDevices, OfTwoGpusMoveBuffersBetweenThoseAlone) {
  on_two_devices([&](const std::vector<cl_device_id>& pair) {
    std::vector<Device> parts;
    for (cl_device_id gpu : pair) {
      if (try_split(gpu, {kEqually, 2, 0}) != CL_SUCCESS) GTEST_SKIP() << "a GPU has none";
      std::ranges::move(split(gpu, {kByCounts, 2, 2, 0, 0}), std::back_inserter(parts));
    }
    use_context(context_of({parts.begin(), parts.end()}));
    const Kernel append = build_kernel(kAppend);
    const Memory number = buffer_of<cl_int>({0});
    const auto before = simulator_counters();
    for (cl_int digit = 1; digit <= 4; ++digit) {
      set_arguments(append, number, digit);
      ASSERT_OK(clEnqueueTask(queue_on(parts[digit - 1]), append, 0, nullptr, nullptr));
    }
    if (before) EXPECT_EQ(simulator_counters()->peer_copies, before->peer_copies + 1);
    EXPECT_EQ(first_of(queue_on(parts[0]), number), 1234);
  });
}

TEST_F(SubDevices, RunTheirParentsBuildUnlessTheyHaveTheirOwn) {
  partitioned([&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kEqually, 2 * step, 0});
    const std::vector<Device> inner = split(parts[0], {kEqually, step, 0});
    use_context(context_of({inner[0], parts[1], device()}));
    cl_device_id whole = device();
    const Program program = make_program("kernel void k(global int* to) { *to = VALUE; }");
    ASSERT_OK(clBuildProgram(program, 1, &whole, "-DVALUE=1", nullptr, nullptr));
    ASSERT_OK(clBuildProgram(program, 1, parts[1].list(), "-DVALUE=2", nullptr, nullptr));
    EXPECT_EQ(
        info<cl_build_status>(clGetProgramBuildInfo, program, inner[0], CL_PROGRAM_BUILD_STATUS),
        CL_BUILD_SUCCESS);
    const Memory result = make_buffer(4);
    const auto result_on = [&](cl_program built, cl_device_id member) {
      const Kernel kernel = make_kernel(built, "k");
      const Queue own = queue_on(member);
      set_arguments(kernel, result);
      check(clEnqueueTask(own, kernel, 0, nullptr, nullptr));
      return first_of(own, result);
    };
    EXPECT_EQ(result_on(program, inner[0]), 1);
    EXPECT_EQ(result_on(program, parts[1]), 2);

    // The binary of a sub-device serves the whole GPU, and through that any other.
    const auto sizes =
        info<std::vector<std::size_t>>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    std::vector<unsigned char> bytes(sizes[1]);
    const unsigned char* places[] = {nullptr, bytes.data(), nullptr};
    ASSERT_OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places,
                               static_cast<void*>(places), nullptr));
    const Program loaded =
        create(clCreateProgramWithBinary, context(), 1, &whole, &sizes[1], &places[1], nullptr);
    ASSERT_OK(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));
    EXPECT_EQ(result_on(program, whole), 1);
    EXPECT_EQ(result_on(loaded, inner[0]), 2);
  });
}

TEST_F(SubDevices, ShareCodeButNotProgramScopeVariables) {
  const auto body = [&](cl_uint step) {
    // An H200 has as many of the smallest as this, which is more than a context may have GPUs.
    const std::vector<Device> parts = split(device(), {kEqually, step, 0});
    use_context(context_of({parts.begin(), parts.end()}));
    const Kernel append = build_kernel(kAppend);
    if (const auto live = simulator_counters()) EXPECT_LE(live->modules, 1U);

    const Kernel count = build_kernel(
        "global int calls = 0; kernel void k(global int* to) { *to = ++calls; }", "-cl-std=CL3.0");
    const Memory result = make_buffer(4);
    set_arguments(count, result);
    std::vector<cl_int> counts;
    for (cl_device_id member : {parts.front().get(), parts.back().get(), parts.front().get()}) {
      const Queue own = queue_on(member);
      ASSERT_OK(clEnqueueTask(own, count, 0, nullptr, nullptr));
      counts.push_back(first_of(own, result));
    }
    EXPECT_THAT(counts, ElementsAre(1, 1, 2));
  };
  in_child_process({{"CULVERT_SIM_MULTIPROCESSORS", "132"}}, [&] {
    const cl_uint most = number_of(device(), CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
    if (most == 0) GTEST_SKIP() << "the device cannot be partitioned";
    body(number_of(device()) / most);
  });
}

TEST_F(SubDevices, RunAdaptedVariantsWithinThemselves) {
  forced([&] {
    if (try_split(device(), {kEqually, 2, 0}) != CL_SUCCESS) GTEST_SKIP() << "it has none";
    const std::vector<Device> parts = split(device(), {kEqually, 2, 0});
    use_context(context_of({parts[1]}));
    const Marker marker = make_marker();
    const Queue own = queue_on(parts[1]);
    for (int turn = 0; turn < kForcedTurns; ++turn) mark(own, marker.kernel);
    EXPECT_THAT(marker.units(own), SizeIs(2));
    EXPECT_THAT(loaded_variants(), testing::Not(IsEmpty()));
  });
}

TEST_F(SubDevices, LiveAsLongAsAnythingUsesThemAndNoLonger) {
  partitioned([&](cl_uint step) {
    std::vector<Device> parts = split(device(), {kEqually, 2 * step, 0});
    std::vector<Device> inner = split(parts[0], {kEqually, step, 0});
    cl_device_id leaf = inner[0];
    ASSERT_OK(clRetainDevice(leaf));
    EXPECT_EQ(number_of(leaf, CL_DEVICE_REFERENCE_COUNT), 2U);
    ASSERT_OK(clReleaseDevice(leaf));
    {
      const Context alone = context_of({leaf});
      parts.clear();
      inner.clear();
      EXPECT_CL(clReleaseDevice(leaf), CL_INVALID_DEVICE);
      const Queue own = create(clCreateCommandQueue, alone, leaf, 0);
      EXPECT_EQ(info<cl_device_id>(clGetCommandQueueInfo, own, CL_QUEUE_DEVICE), leaf);
      EXPECT_EQ(number_of(info<cl_device_id>(clGetDeviceInfo, leaf, CL_DEVICE_PARENT_DEVICE)),
                2 * step);
    }
    if (!is_simulated()) return;
    EXPECT_TRUE(eventually([] { return simulator_counters()->contexts == 0; }));

    // A program that tries one size after another does not pile up green contexts.
    const Context keeps_the_gpu = make_context();
    for (cl_uint units = step; units <= 5 * step; units += step) {
      parts = split(device(), {kByCounts, units, 0, 0});
      EXPECT_TRUE(eventually([&] {
        create(clCreateCommandQueue, context_of({parts[0]}), parts[0], 0);
        return simulator_counters()->green_contexts == 1;
      }));
    }
  });
}

TEST_F(SubDevices, ComeAndGoBesideARunningKernel) {
  partitioned([&](cl_uint step) {
    const std::vector<Device> parts = split(device(), {kEqually, step, 0});
    use_context(context_of({parts.begin(), parts.end()}));
    const Kernel append = build_kernel(kAppend);
    const Memory number = buffer_of<cl_int>({0});
    Gate gate(context());
    const Queue busy = queue_on(parts[0]);
    gate.close(busy);
    for (cl_int digit = 1; digit <= 3; ++digit) {
      set_arguments(append, number, digit);
      ASSERT_OK(clEnqueueTask(queue_on(parts[digit]), append, 0, nullptr, nullptr));
    }
    EXPECT_EQ(first_of(queue_on(parts[1]), number), 123);
    EXPECT_TRUE(gate.holds());
    gate.open();
  });
}

}  // namespace
}  // namespace culvert::test
