// Memory stays within what the program holds, plus a cache of 1/64 of the card. These tests
// measure the whole card, so on a GPU nothing else may be using it.

#include <bit>

#include "tests/api/memory/memory_fixture.hpp"

namespace culvert::test {
namespace {

/// Sets a word to one more than another's, and takes a millisecond over it.
constexpr const char* kSlowStep = R"(
  ulong now() {
    ulong time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  }
  kernel void step_on(global uint* to, global const uint* from) {
    for (const ulong start = now(); now() - start < 1000000;) {
    #ifdef SLEEPS
      asm volatile("nanosleep.u32 200000;");
    #endif
    }
    *to = *from + 1;
  })";

const Environment kSmallCard = {{"CULVERT_SIM_MEMORY", "256M"}};

class MemoryBound : public MemoryTest {
 protected:
  /// Runs `body` in a child process, and measures what it takes from after the first launch.
  void measured(const Environment& machine, const std::function<void()>& body) {
    in_child_process(machine, [&] {
      primary_.emplace();
      // GPUs before Volta cannot sleep.
      const bool sleeps = device_info<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 7;
      kernel_ = build_kernel(kSlowStep, sleeps ? "-DSLEEPS" : "");
      word_ = buffer_of<cl_uint>({0});
      occupy();
      check(clFinish(queue()));
      free_at_first_ = primary_->free_bytes();
      body();
    });
  }

  static std::size_t cache_limit() { return card_bytes() / 64; }
  std::size_t taken() {
    const std::size_t now = free_at_first_ - std::min(free_at_first_, primary_->free_bytes());
    peak_ = std::max(peak_, now);
    return now;
  }
  std::size_t peak() const { return peak_; }

  Event occupy() { return run(kernel_, 1, word_, word_); }
  cl_kernel kernel() const { return kernel_; }

  /// Buffers that each have their memory.
  std::vector<Memory> take(std::size_t count, std::size_t size) {
    std::vector<Memory> buffers(count);
    for (Memory& buffer : buffers) check(try_fill(buffer = make_buffer(size), 1));
    return buffers;
  }

 private:
  std::optional<PrimaryContext> primary_;
  Kernel kernel_;
  Memory word_;
  std::size_t free_at_first_ = 0;
  std::size_t peak_ = 0;
};

TEST_F(MemoryBound, HoldsForALoopThatNeverWaits) {
  for (const char* mapping : {"1", "0"}) {
    measured({{"CULVERT_SIM_MEMORY", "256M"}, {"CULVERT_SIM_VIRTUAL_MEMORY", mapping}}, [&] {
      constexpr cl_uint kSteps = 100;
      const Queue queues[] = {make_queue(), make_queue()};
      Memory last = buffer_of<cl_uint>({0});
      Event done = occupy();
      for (cl_uint step = 0; step < kSteps; ++step) {
        // Each buffer is used in two streams, so neither can have it again until both are done.
        Memory next = sub_buffer(make_buffer(cache_limit() / 2 * (1 + step % 3)), {0, 4});
        set_arguments(kernel(), next, last);
        Event ended;
        ASSERT_OK(clEnqueueTask(queues[step % 2], kernel(), 1, done.list(), ended.out()));
        done = std::move(ended);
        last = std::move(next);
        taken();
      }
      wait_for(done);
      EXPECT_EQ(word_of(last), kSteps);
      EXPECT_LT(peak(), 10 * cache_limit());
    });
  }
}

TEST_F(MemoryBound, HoldsForCommandsThatAreHeld) {
  measured(kSmallCard, [&] {
    const Event start = make_user_event();
    ASSERT_OK(clEnqueueBarrierWithWaitList(queue(), 1, start.list(), nullptr));
    Words results(100);
    for (cl_uint step = 0; step < results.size(); ++step) {
      const Memory buffer = make_buffer(card_bytes() / 8);
      ASSERT_OK(try_fill(buffer, step));
      ASSERT_OK(clEnqueueReadBuffer(queue(), buffer, CL_FALSE, 0, 4, &results[step], 0, nullptr,
                                    nullptr));
    }
    EXPECT_LT(taken(), cache_limit());
    ASSERT_OK(clSetUserEventStatus(start, CL_COMPLETE));
    ASSERT_OK(clFinish(queue()));
    EXPECT_EQ(results.back(), results.size() - 1);
  });
}

TEST_F(MemoryBound, HoldsForBuffersThatHaveMemoryBeforeTheirHeldCommandsRun) {
  if (!simulator_counters()) GTEST_SKIP() << "on a GPU it would copy many GiB";
  measured(kSmallCard, [&] {
    Words contents(cache_limit() / 8, 7);
    Words results(40);
    for (cl_uint& result : results) {
      const Memory buffer = make_buffer(4 * contents.size(), CL_MEM_COPY_HOST_PTR, contents.data());
      for (int step = 0; step < 10; ++step) run(kernel(), 1, buffer, buffer);
      ASSERT_OK(clEnqueueReadBuffer(queue(), buffer, CL_FALSE, 0, 4, &result, 0, nullptr, nullptr));
      taken();
    }
    ASSERT_OK(clFinish(queue()));
    EXPECT_THAT(results, testing::Each(17));
    EXPECT_LT(peak(), 4 * cache_limit());
  });
}

TEST_F(MemoryBound, HoldsWhenAnotherQueueReadsTheResults) {
  for (const bool in_part : {false, true}) {
    measured(kSmallCard, [&] {
      const Queue reader = make_queue();
      const Memory source = buffer_of<cl_uint>({6});
      Words results(60);
      for (cl_uint& result : results) {
        Memory buffer = make_buffer(cache_limit());
        if (in_part) buffer = sub_buffer(buffer, {0, 4});
        const Event done = run(kernel(), 1, buffer, source);
        ASSERT_OK(
            clEnqueueReadBuffer(reader, buffer, CL_FALSE, 0, 4, &result, 1, done.list(), nullptr));
        taken();
      }
      ASSERT_OK(clFinish(reader));
      EXPECT_THAT(results, testing::Each(7));
      EXPECT_LT(peak(), 10 * cache_limit());
    });
  }
}

TEST_F(MemoryBound, LetsAFullCardWaitForBuffersThatWereReleasedBeforeTheyHadMemory) {
  measured(kSmallCard, [&] {
    const Queue reader = make_queue();
    const Memory source = buffer_of<cl_uint>({6});
    const Event start = make_user_event();
    ASSERT_OK(clEnqueueBarrierWithWaitList(queue(), 1, start.list(), nullptr));
    Words results(12);
    for (cl_uint& result : results) {
      const Memory buffer = sub_buffer(make_buffer(card_bytes() / 4), {0, 4});
      const Event done = run(kernel(), 1, buffer, source);
      ASSERT_OK(
          clEnqueueReadBuffer(reader, buffer, CL_FALSE, 0, 4, &result, 1, done.list(), nullptr));
    }
    ASSERT_OK(clSetUserEventStatus(start, CL_COMPLETE));
    ASSERT_OK(clFinish(reader));
    ASSERT_OK(clFinish(queue()));
    EXPECT_THAT(results, testing::Each(7));
  });
}

TEST_F(MemoryBound, HoldsForSharedMemoryThatIsFreedAheadOfItsCommands) {
  measured(kSmallCard, [&] {
    const Memory source = buffer_of<cl_uint>({6});
    set_argument(kernel(), 1, source);
    Words results(40);
    for (cl_uint& result : results) {
      cl_int code = CL_SUCCESS;
      void* pointer =
          EXTENSION(clDeviceMemAllocINTEL)(context(), device(), nullptr, cache_limit(), 0, &code);
      ASSERT_OK(code);
      ASSERT_OK(clSetKernelArgSVMPointer(kernel(), 0, pointer));
      for (int turn = 0; turn < 5; ++turn) launch(kernel(), 1);
      ASSERT_OK(clEnqueueSVMMemcpy(queue(), CL_FALSE, &result, pointer, 4, 0, nullptr, nullptr));
      ASSERT_OK(EXTENSION(clMemFreeINTEL)(context(), pointer));
      taken();
    }
    ASSERT_OK(clFinish(queue()));
    EXPECT_THAT(results, testing::Each(7));
    EXPECT_LT(peak(), 10 * cache_limit());
  });
}

TEST_F(MemoryBound, HoldsForSharedMemoryThatCommandsFree) {
  measured(kSmallCard, [&] {
    const Memory sum = buffer_of<cl_uint>({0});
    // Together they are twice the card.
    constexpr cl_uint kSteps = 64;
    for (cl_uint step = 0; step < kSteps; ++step) {
      cl_int code = CL_SUCCESS;
      void* pointer = EXTENSION(clDeviceMemAllocINTEL)(context(), device(), nullptr,
                                                       2 * cache_limit(), 0, &code);
      ASSERT_OK(code);
      for (int turn = 0; turn < 5; ++turn) run(kernel(), 1, sum, sum);
      ASSERT_OK(clEnqueueSVMFree(queue(), 1, &pointer, nullptr, nullptr, 0, nullptr, nullptr));
      taken();
    }
    EXPECT_EQ(word_of(sum), 5 * kSteps);
    EXPECT_LT(peak(), 16 * cache_limit());
  });
}

TEST_F(MemoryBound, LetsAFullCardWaitForAReadOfReleasedMemory) {
  measured(kSmallCard, [&] {
    const Queue queues[] = {make_queue(), make_queue()};
    Words results(4);
    for (cl_uint step = 0; step < results.size(); ++step) {
      cl_command_queue own = queues[step % 2];
      const Memory buffer = make_buffer(card_bytes() / 8 * 5);
      ASSERT_OK(clEnqueueFillBuffer(own, buffer, &step, 4, 0, 4, 0, nullptr, nullptr));
      Event slow;
      for (int turn = 0; turn < 20; ++turn) slow = occupy();
      ASSERT_OK(clEnqueueReadBuffer(own, buffer, CL_FALSE, 0, 4, &results[step], 1, slow.list(),
                                    nullptr));
    }
    for (const Queue& own : queues) ASSERT_OK(clFinish(own));
    EXPECT_THAT(results, testing::ElementsAre(0, 1, 2, 3));
  });
}

TEST_F(MemoryBound, HoldsForTheTexturesOfImagesInBuffersWhileAKernelRuns) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator counts textures";
  const Kernel kernel = build_kernel(
      "kernel void k(image1d_buffer_t i, global uint* d) { *d += read_imageui(i, 0).x; }");
  const Memory texels = buffer_of<cl_uint>({2});
  const Memory sum = make_buffer(4);
  const Queue other = make_queue();
  Gate gate(context());
  gate.close(other);
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  const cl_image_desc shape{
      .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 1, .buffer = texels};
  const std::uint64_t before = simulator_counters()->textures;
  for (int step = 0; step < 20; ++step) {
    run(kernel, 1, create(clCreateImage, context(), 0, &format, &shape, nullptr), sum);
  }
  EXPECT_EQ(word_of(sum), 40U);
  EXPECT_TRUE(eventually([&] { return simulator_counters()->textures <= before; }));
}

TEST_F(MemoryBound, IsMetAtOnceByAReleaseOrAFinish) {
  measured(kSmallCard, [&] {
    std::vector<Memory> buffers = take(8, card_bytes() / 16);
    ASSERT_OK(clFinish(queue()));
    EXPECT_GT(taken(), card_bytes() / 4);
    buffers.clear();
    EXPECT_LE(taken(), cache_limit());

    for (int step = 0; step < 20; ++step) occupy();
    take(8, card_bytes() / 16);
    ASSERT_OK(clFinish(queue()));
    EXPECT_LE(taken(), cache_limit());
  });
}

TEST_F(MemoryBound, IsMetWhileAKernelRunsWhateverTheSizes) {
  measured(kSmallCard, [&] {
    const Queue other = make_queue();
    Gate gate(context());
    for (const std::size_t size : {card_bytes() / 16, 700 * std::size_t{1000}}) {
      std::vector<Memory> buffers = take(3 * cache_limit() / size + 1, size);
      gate.close(other);
      EXPECT_GT(taken(), 2 * cache_limit());
      buffers.clear();
      // Small blocks share pages, so the cache may keep more than its own bytes.
      EXPECT_TRUE(eventually([&] { return taken() <= 2 * cache_limit(); })) << taken();
      EXPECT_TRUE(gate.holds());
      gate.open();
    }
  });
}

TEST_F(MemoryBound, IsMetWhileALaterKernelOfTheSameQueueRuns) {
  measured(kSmallCard, [&] {
    Gate gate(context());
    for (int step = 0; step < 20; ++step) occupy();
    std::vector<Memory> large = take(4, card_bytes() / 16);
    std::vector<Memory> small = take(1, 4);
    gate.close(queue());
    EXPECT_GT(taken(), card_bytes() / 8);
    small.clear();
    large.clear();
    EXPECT_TRUE(eventually([&] { return taken() <= cache_limit(); })) << taken();
    EXPECT_TRUE(gate.holds());
  });
}

TEST_F(MemoryBound, IsMetByImagesWhileAKernelRuns) {
  measured(kSmallCard, [&] {
    const Queue other = make_queue();
    Gate gate(context());
    const std::size_t side = is_simulated() ? 1024 : 16384;
    std::vector<Memory> planes(3 * cache_limit() / (4 * side * side) + 1);
    for (Memory& plane : planes) paint(plane = make_plane(side, side), 3);
    EXPECT_THAT(texels_of(planes.back(), 2, 1), testing::ElementsAre(3, 0));
    gate.close(other);
    planes.clear();
    EXPECT_TRUE(eventually([&] { return taken() <= 2 * cache_limit(); })) << taken();
    EXPECT_TRUE(gate.holds());
  });
}

TEST_F(MemoryBound, HoldsForPinnedBuffersMapsAndWrites) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator counts pinned memory";
  measured(kSmallCard, [&] {
    const auto pinned = [] { return simulator_counters()->pinned_bytes; };
    const Memory buffer = make_buffer(2 * kMiB);
    const Words words(kMiB / 4);
    std::uint64_t most = 0;
    for (int step = 0; step < 100; ++step) {
      occupy();
      cl_int code = CL_SUCCESS;
      void* mapped = clEnqueueMapBuffer(queue(), buffer, CL_FALSE, CL_MAP_READ, 0, 2 * kMiB, 0,
                                        nullptr, nullptr, &code);
      ASSERT_OK(code);
      unmap(buffer, mapped);
      ASSERT_OK(clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, 0, kMiB, words.data(), 0, nullptr,
                                     nullptr));
      most = std::max(most, pinned());
    }
    ASSERT_OK(clFinish(queue()));
    EXPECT_LT(most, 6 * cache_limit());

    Gate gate(context());
    gate.close(queue());
    for (std::size_t size = 2; size < 32; size += 2)
      make_buffer(size * kMiB, CL_MEM_ALLOC_HOST_PTR);
    constexpr std::size_t kGateBytes = 512;
    EXPECT_LE(pinned(), cache_limit() + kMiB + kGateBytes);
  });
}

TEST_F(MemoryBound, LetsSharedMemoryTakeMostOfTheCardAndNoMore) {
  if (!simulator_counters()) GTEST_SKIP() << "too much managed memory can hang a GPU";
  measured({{"CULVERT_SIM_MEMORY", "64M"}, {"CULVERT_SIM_PROFILE", "hopper"}}, [&] {
    std::vector<void*> all;
    while (void* pointer = clSVMAlloc(context(), 0, card_bytes() / 16, 0)) {
      all.push_back(pointer);
      ASSERT_LT(all.size(), 16U);
      // Pages that are on the host must still have room to come back.
      if (all.size() % 2 == 0) continue;
      ASSERT_OK(clEnqueueSVMMap(queue(), CL_TRUE, CL_MAP_READ, pointer, 4, 0, nullptr, nullptr));
    }
    EXPECT_EQ(all.size(), 15U);
    for (void* pointer : all) clSVMFree(context(), pointer);
  });
}

TEST_F(MemoryBound, LeavesWhatWasWrittenReadableOnAFullCard) {
  in_child_process({{"CULVERT_SIM_MEMORY", "32M"}}, [&] {
    Words words(3 * kMiB / 4, 6);
    const Memory written = make_buffer(3 * kMiB);
    const Memory over_host = make_buffer(3 * kMiB, CL_MEM_USE_HOST_PTR, words.data());
    const Memory plane = make_plane(256, 256, CL_MEM_USE_HOST_PTR, words.data());
    ASSERT_OK(try_fill(written, 6, 3 * kMiB));
    std::vector<Memory> others;
    for (std::size_t size = std::bit_floor(card_bytes() / 2); size >= 512; size /= 2) {
      while (try_fill(others.emplace_back(make_buffer(size)), 0) == CL_SUCCESS) {
      }
    }
    for (cl_mem buffer : {written.get(), over_host.get()}) {
      EXPECT_EQ(word_of(buffer), 6U);
      EXPECT_TRUE(read<cl_uint>(buffer) == words);
      cl_uint* mapped = map(buffer, CL_MAP_READ, 3 * kMiB);
      EXPECT_TRUE(std::equal(words.begin(), words.end(), mapped));
      unmap(buffer, mapped);
    }
    EXPECT_THAT(texels_of(plane, 256, 256), testing::Each(6));
  });
}

TEST_F(MemoryBound, NeverMakesACallWaitForTheProgramItself) {
  measured(kSmallCard, [&] {
    const Queue other = make_queue();
    Gate gate(context());
    gate.close(queue());
    take(2, card_bytes() / 16);
    // A small write on another queue has nothing to do with that.
    const cl_uint value = 4;
    ASSERT_OK(
        clEnqueueWriteBuffer(other, make_buffer(4), CL_TRUE, 0, 4, &value, 0, nullptr, nullptr));
    const Event start = make_user_event();
    ASSERT_OK(clEnqueueBarrierWithWaitList(other, 1, start.list(), nullptr));
    gate.open();
    ASSERT_OK(clFinish(queue()));
    for (int step = 0; step < 4; ++step) {
      const Memory buffer = std::move(take(1, card_bytes() / 16).front());
      ASSERT_OK(clEnqueueFillBuffer(other, buffer, &value, 4, 0, 4, 0, nullptr, nullptr));
    }
    ASSERT_OK(clSetUserEventStatus(start, CL_COMPLETE));
  });
}

TEST_F(MemoryBound, MakesScatteredWritesCostAFewCopiesToFetch) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator counts copies";
  constexpr std::size_t kWrites = 300;
  const Memory buffer = make_buffer(64 * kWrites, CL_MEM_ALLOC_HOST_PTR);
  run(build_kernel("kernel void k(global uint* d) { d[1] = 1; }"), 1, buffer);
  unmap(buffer, map(buffer, CL_MAP_READ, 64 * kWrites));
  for (std::size_t index = 0; index < kWrites; ++index)
    ASSERT_OK(try_fill(buffer, 9, 4, 64 * index));
  const std::uint64_t before = simulator_counters()->copies;
  cl_uint* mapped = map(buffer, CL_MAP_READ, 64 * kWrites);
  const bool in_place = device_info<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY);
  EXPECT_EQ(simulator_counters()->copies - before, in_place ? 0U : 1U);
  EXPECT_EQ(std::count(mapped, mapped + 16 * kWrites, 9), kWrites);
  EXPECT_EQ(mapped[1], 1U);
  unmap(buffer, mapped);
}

}  // namespace
}  // namespace culvert::test
