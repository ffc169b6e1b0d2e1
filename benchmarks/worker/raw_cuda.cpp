// The limit: the same costs with no OpenCL driver in the way.

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "benchmarks/worker/library.hpp"
#include "benchmarks/worker/sub_group_sum.hpp"

/// Calls the driver, and throws on an error. The second step lets cuda.h rename the function first.
#define CUDA(name, ...) CUDA_RENAMED(name, __VA_ARGS__)
#define CUDA_RENAMED(name, ...)                                                    \
  do {                                                                             \
    static const auto function = reinterpret_cast<decltype(&(name))>(find(#name)); \
    expect_equal<int>(function(__VA_ARGS__), CUDA_SUCCESS, #name);                 \
  } while (false)

namespace culvert::benchmark {
namespace {

using std::size_t;

constexpr const char* kCountingKernel = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry count(.param .u64 counter) {
  .reg .b32 %r1;
  .reg .b64 %rd1;
  ld.param.u64 %rd1, [counter];
  ld.global.u32 %r1, [%rd1];
  add.u32 %r1, %r1, 1;
  st.global.u32 [%rd1], %r1;
  ret;
})";

void* find(const char* name) {
  static const Library driver("libcuda.so.1");
  return driver.find(name);
}

/// What the benchmarks share. All of it lasts as long as the process.
struct Gpu {
  Gpu() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CUDA(cuInit, 0);
    CUDA(cuDeviceGet, &device, 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, device);
    CUDA(cuCtxSetCurrent, context);
    for (CUstream& stream : streams) CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  }
  void finish() const {
    for (CUstream stream : streams) CUDA(cuStreamSynchronize, stream);
  }

  std::array<CUstream, 2> streams{};
};

const Gpu& gpu() {
  static const Gpu instance;
  return instance;
}

CUstream stream() {
  return gpu().streams[0];
}

CUdeviceptr allocate(size_t bytes) {
  CUdeviceptr address = 0;
  gpu();
  CUDA(cuMemAlloc, &address, bytes);
  return address;
}

CUevent make_event(unsigned flags) {
  CUevent event = nullptr;
  gpu();
  CUDA(cuEventCreate, &event, flags);
  return event;
}

class Counter {
 public:
  Counter() {
    CUmodule module = nullptr;
    CUDA(cuModuleLoadData, &module, kCountingKernel);
    CUDA(cuModuleGetFunction, &kernel_, module, "count");
    CUDA(cuMemsetD32Async, word_, 0, 1, stream());
    gpu().finish();
  }

  void launch(CUstream on = stream()) {
    void* arguments[] = {&word_};
    CUDA(cuLaunchKernel, kernel_, 1, 1, 1, 1, 1, 1, 0, on, arguments, nullptr);
    ++expected;
  }

  double vouch(double measurement) const {
    unsigned count = 0;
    CUDA(cuMemcpyDtoHAsync, &count, word_, sizeof(count), stream());
    gpu().finish();
    expect_equal(count, expected, "the count of launches");
    return measurement;
  }

  unsigned expected = 0;

 private:
  CUdeviceptr word_ = allocate(sizeof(unsigned));
  CUfunction kernel_ = nullptr;
};

template <typename Step>
Sampler streamed(Step step) {
  return [step, counter = Counter()]() mutable {
    return counter.vouch(time_each(launch_count(), [&] { step(counter); }, [] { gpu().finish(); }));
  };
}

Sampler launch_with_event(unsigned flags) {
  return streamed([event = make_event(flags)](Counter& counter) {
    counter.launch();
    CUDA(cuEventRecord, event, stream());
  });
}

void launch_and_finish(Counter& counter) {
  counter.launch();
  CUDA(cuStreamSynchronize, stream());
}

void launch_to_callback(Counter& counter) {
  static std::atomic<bool> called;
  called = false;
  counter.launch();
  CUDA(cuLaunchHostFunc, stream(), [](void*) { called = true; }, nullptr);
  while (!called) std::this_thread::yield();
}

Sampler hop() {
  return streamed([event = make_event(CU_EVENT_DISABLE_TIMING)](Counter& counter) {
    CUstream turn = gpu().streams[counter.expected % 2];
    CUDA(cuStreamWaitEvent, turn, event, 0);
    counter.launch(turn);
    CUDA(cuEventRecord, event, turn);
  });
}

Sampler graph() {
  Counter counter;
  CUgraph captured = nullptr;
  CUgraphExec executable = nullptr;
  CUDA(cuStreamBeginCapture, stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  for (size_t i = 0; i < launch_count(); ++i) counter.launch();
  CUDA(cuStreamEndCapture, stream(), &captured);
  CUDA(cuGraphInstantiateWithFlags, &executable, captured, 0);
  counter.expected = 0;
  return [=]() mutable {
    const double time = time_each(size(5, 1), [&] {
      CUDA(cuGraphLaunch, executable, stream());
      CUDA(cuStreamSynchronize, stream());
      counter.expected += launch_count();
    });
    return counter.vouch(time / static_cast<double>(launch_count()));
  };
}

/// Two large buffers on the device, and one of each kind on the host.
struct Memory {
  Memory() {
    CUDA(cuMemHostAlloc, &pinned, large_bytes(), 0);
    std::memset(pinned, 1, large_bytes());
  }

  CUdeviceptr first = allocate(large_bytes());
  CUdeviceptr second = allocate(large_bytes());
  std::vector<char> pageable = std::vector<char>(large_bytes(), 1);
  void* pinned = nullptr;
};

Memory& memory() {
  static Memory instance;
  return instance;
}

template <typename Step>
std::function<Sampler()> timed(size_t count, Step step) {
  return [=]() -> Sampler {
    memory();
    return [=] { return time_each(count, step, [] { gpu().finish(); }); };
  };
}

void write(const void* host, size_t bytes) {
  CUDA(cuMemcpyHtoDAsync, memory().first, host, bytes, stream());
  CUDA(cuStreamSynchronize, stream());
}

void read(void* host, size_t bytes) {
  CUDA(cuMemcpyDtoHAsync, host, memory().first, bytes, stream());
  CUDA(cuStreamSynchronize, stream());
}

void copy() {
  CUDA(cuMemcpyDtoDAsync, memory().second, memory().first, large_bytes(), stream());
}

void fill() {
  CUDA(cuMemsetD32Async, memory().first, 0x01020304, large_bytes() / 4, stream());
}

void create_use_release() {
  CUdeviceptr address = allocate(large_bytes());
  unsigned word = 0;
  CUDA(cuMemsetD32Async, address, 42, 1, stream());
  CUDA(cuMemcpyDtoHAsync, &word, address, sizeof(word), stream());
  CUDA(cuStreamSynchronize, stream());
  CUDA(cuMemFree, address);
  expect_equal(word, 42U, "the word");
}

void create_pinned() {
  void* host = nullptr;
  CUDA(cuMemHostAlloc, &host, pinned_bytes(), 0);
  CUDA(cuMemFreeHost, host);
}

CUfunction compile(const std::string& file, const char* name) {
  gpu();
  int major = 0;
  int minor = 0;
  CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
  CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
  const std::string architecture = fmt::format("-arch=compute_{}{}", major, minor);
  // Its cache lives in the driver, behind calls that the simulator lacks.
  const std::array flags{architecture.c_str(), "--no-cache"};
  static const Library nvrtc("libnvrtc.so.13");
  void* program = nullptr;
  nvrtc.call("nvrtcCreateProgram", &program, read_source(file).c_str(), file.c_str(), 0, nullptr,
             nullptr);
  nvrtc.call("nvrtcCompileProgram", program, static_cast<int>(flags.size()), flags.data());
  size_t length = 0;
  nvrtc.call("nvrtcGetPTXSize", program, &length);
  std::string ptx(length, '\0');
  nvrtc.call("nvrtcGetPTX", program, ptx.data());
  nvrtc.call("nvrtcDestroyProgram", &program);
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUDA(cuModuleLoadData, &module, ptx.c_str());
  CUDA(cuModuleGetFunction, &kernel, module, name);
  return kernel;
}

template <typename Value>
Sampler sub_group_sum(SubGroupSum<Value> work) {
  CUfunction kernel = compile("sub_groups.cu", work.kernel);
  std::vector<Value> values(work.items);
  CUdeviceptr out = allocate(values.size() * sizeof(Value));
  auto launch = [=]() mutable {
    void* arguments[] = {&work.rounds, &work.own, &work.all, &out};
    CUDA(cuLaunchKernel, kernel, work.items / work.kGroup, 1, 1, work.kGroup, 1, 1, 0, stream(),
         arguments, nullptr);
  };
  launch();
  CUDA(cuMemcpyDtoHAsync, values.data(), out, values.size() * sizeof(Value), stream());
  gpu().finish();
  compare(values, [&](size_t i) { return work.expected(i); }, {work.kError});
  return time_commands(launch, [] { gpu().finish(); });
}

double start_to_first_stream() {
  const double start = now_in_microseconds();
  gpu();
  return now_in_microseconds() - start;
}

double memory_after_a_launch() {
  Counter counter;
  counter.launch();
  counter.vouch(0);
  return resident_memory();
}

}  // namespace

Catalogue cuda_benchmarks() {
  const size_t large = large_bytes();
  const size_t many = launch_count();
  return {{"launch/streamed", [] { return streamed([](Counter& counter) { counter.launch(); }); }},
          {"launch/event", [] { return launch_with_event(CU_EVENT_DISABLE_TIMING); }},
          {"launch/profiled", [] { return launch_with_event(CU_EVENT_DEFAULT); }},
          {"launch/finish", [] { return streamed(launch_and_finish); }},
          {"launch/callback", [] { return streamed(launch_to_callback); }},
          {"launch/hop", hop},
          {"launch/command_buffer", graph},
          {"memory/write_word", timed(many, [] { write(memory().pageable.data(), 4); })},
          {"memory/read_word", timed(many, [] { read(memory().pageable.data(), 4); })},
          {"memory/write_pageable", timed(1, [=] { write(memory().pageable.data(), large); })},
          {"memory/read_pageable", timed(1, [=] { read(memory().pageable.data(), large); })},
          {"memory/write_pinned", timed(1, [=] { write(memory().pinned, large); })},
          {"memory/read_pinned", timed(1, [=] { read(memory().pinned, large); })},
          {"memory/copy", timed(size(50, 1), copy)},
          {"memory/fill", timed(size(100, 1), fill)},
          {"memory/create", timed(size(20, 2), create_use_release)},
          {"memory/create_pinned", timed(size(5, 2), create_pinned)},
          {"sub_group/float_sum", [] { return sub_group_sum(float_sum()); }},
          {"sub_group/uint_sum", [] { return sub_group_sum(uint_sum()); }},
          {"process/start", [] { return start_to_first_stream; }},
          {"process/memory", [] { return memory_after_a_launch; }}};
}

}  // namespace culvert::benchmark
