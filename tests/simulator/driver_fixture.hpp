#pragma once

// What tests of the simulated driver share. They call CUDA directly, with two devices.

#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/support/child_process.hpp"
#include "tests/support/cuda.hpp"

namespace culvert::simulator {

using test::in_child_process;

using test::check_cuda;

inline Counters counters() {
  Counters result;
  cuSimGetCounters(&result);
  return result;
}

inline constexpr const char* kKernels = R"(
  .version 8.0
  .target sm_70
  .address_size 64
  .visible .global .align 4 .u32 answer = 42;

  // *target += amount
  .visible .entry add(.param .u64 target, .param .u32 amount) {
    .reg .u64 %address;
    .reg .u32 %value<2>;
    ld.param.u64 %address, [target];
    ld.param.u32 %value0, [amount];
    atom.global.add.u32 %value1, [%address], %value0;
    ret;
  }

  // Spins until *flag is not zero.
  .visible .entry spin(.param .u64 flag) {
    .reg .u64 %address;
    .reg .u32 %value;
    .reg .pred %closed;
    ld.param.u64 %address, [flag];
  again:
    ld.volatile.global.u32 %value, [%address];
    setp.eq.u32 %closed, %value, 0;
    @%closed bra again;
    ret;
  })";

/// Gives a test a context of its own, from `start` on.
class DriverTest : public testing::Test {
 protected:
  void start() {
    setenv("CULVERT_SIM_DEVICES", "2", 0);
    check_cuda(cuInit(0));
    check_cuda(cuCtxCreate_v2(&context, 0, 0));
    check_cuda(cuModuleLoadData(&module, kKernels));
    check_cuda(cuModuleGetFunction(&add, module, "add"));
    check_cuda(cuModuleGetFunction(&spin_, module, "spin"));
    flag_ = pinned<unsigned>(1);
    *flag_ = 0;
  }

  void TearDown() override {
    if (context == nullptr) return;
    open_gate();
    EXPECT_EQ(cuCtxDestroy(context), CUDA_SUCCESS);
  }

  template <typename Value>
  static Value* pinned(std::size_t count) {
    void* pointer = nullptr;
    check_cuda(cuMemHostAlloc(&pointer, count * sizeof(Value), 0));
    return static_cast<Value*>(pointer);
  }

  static CUdeviceptr zeroed(std::size_t size) {
    CUdeviceptr address = 0;
    check_cuda(cuMemAlloc(&address, size));
    check_cuda(cuMemsetD8(address, 0, size));
    check_cuda(cuStreamSynchronize(nullptr));
    return address;
  }

  template <typename Value = unsigned>
  static std::vector<Value> read(CUdeviceptr address, std::size_t count = 1) {
    std::vector<Value> values(count);
    check_cuda(cuMemcpyDtoH(values.data(), address, count * sizeof(Value)));
    return values;
  }

  static CUstream make_stream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    CUstream stream = nullptr;
    check_cuda(cuStreamCreate(&stream, flags));
    return stream;
  }

  static CUevent recorded(CUstream stream) {
    CUevent event = nullptr;
    check_cuda(cuEventCreate(&event, 0));
    check_cuda(cuEventRecord(event, stream));
    return event;
  }

  CUresult launch_add(CUstream stream, CUdeviceptr target, unsigned amount) const {
    void* parameters[] = {&target, &amount};
    return cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
  }

  /// Holds up `stream` with a kernel until `open_gate`.
  void close_gate(CUstream stream) {
    void* parameters[] = {&flag_};
    check_cuda(cuLaunchKernel(spin_, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr));
  }
  void open_gate() { std::atomic_ref(*flag_).store(1); }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction add = nullptr;

 private:
  CUfunction spin_ = nullptr;
  unsigned* flag_ = nullptr;
};

/// The same, started.
class StartedTest : public DriverTest {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    start();
  }
};

}  // namespace culvert::simulator
