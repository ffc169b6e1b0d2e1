// What it costs to launch kernels, order them and wait for them.

#include <atomic>
#include <ctime>
#include <future>
#include <thread>

#include "benchmarks/worker/counter.hpp"

namespace culvert::benchmark {
namespace {

using std::size_t;

/// Times `step` on a queue of its own, over a stream of launches and one closing wait.
template <typename Step>
Sampler streamed(cl_command_queue_properties properties, Step step) {
  return [step, queue = make_queue(properties), counter = Counter()]() mutable {
    return counter.vouch(
        time_each(launch_count(), [&] { step(counter, queue); }, [&] { queue.finish(); }));
  };
}

void launch_plainly(Counter& counter, const cl::CommandQueue& queue) {
  counter.launch(queue);
}

void launch_with_event(Counter& counter, const cl::CommandQueue& queue) {
  cl::Event event;
  counter.launch(queue, &event());
}

void launch_and_finish(Counter& counter, const cl::CommandQueue& queue) {
  counter.launch(queue);
  queue.finish();
}

void launch_to_callback(Counter& counter, const cl::CommandQueue& queue) {
  static std::atomic<bool> called;
  called = false;
  cl::Event event;
  counter.launch(queue, &event());
  event.setCallback(CL_COMPLETE, [](cl_event, cl_int, void*) { called = true; });
  queue.flush();
  while (!called) std::this_thread::yield();
}

Sampler hop() {
  return [queues = std::array{make_queue(), make_queue()}, counter = Counter()]() mutable {
    cl::Event last;
    size_t turn = 0;
    const auto step = [&] {
      cl::Event next;
      const cl::CommandQueue& queue = queues[turn++ % 2];
      counter.launch(queue, &next(), last());
      queue.flush();  // The spec asks this before another queue waits for the event.
      last = std::move(next);
    };
    return counter.vouch(time_each(launch_count(), step, [&] { last.wait(); }));
  };
}

/// A launch of `dawdle`, and the buffer in which it reports its steps.
struct Dawdler {
  explicit Dawdler(cl_uint step_count) : steps(step_count) {}
  void verify() const { expect_equal(download<cl_uint>(out)[1], steps, "the number of steps"); }

  cl_uint steps;
  cl::Buffer out = filled_buffer(2 * sizeof(cl_uint));
  Launch launch{make_kernel("overheads", "dawdle"), 1, 1, steps, out};
};

Sampler out_of_order() {
  std::vector<Dawdler> dawdlers;
  dawdlers.reserve(16);
  for (int i = 0; i < 16; ++i) dawdlers.emplace_back(size(20'000, 10) + i);
  return [dawdlers, queue = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)] {
    const double time = time_each(size(5, 1), [&] {
      for (const Dawdler& dawdler : dawdlers) dawdler.launch.enqueue(queue);
      queue.finish();
    });
    for (const Dawdler& dawdler : dawdlers) dawdler.verify();
    return time;
  };
}

/// The percentage of one core that the process uses while it waits for a kernel of a second.
Sampler waiting() {
  const Dawdler probe(size(1'000'000, 100));
  const double time =
      time_each(1, [&] { probe.launch.enqueue(); }, [] { session().queue.finish(); });
  return [dawdler = Dawdler(size(static_cast<size_t>(probe.steps * 1e6 / time), 1000))] {
    const std::clock_t used = std::clock();
    const double start = now_in_microseconds();
    dawdler.launch.enqueue();
    session().queue.finish();
    const double seconds = static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC;
    const double percent = 100 * seconds * 1e6 / (now_in_microseconds() - start);
    dawdler.verify();
    return percent;
  };
}

/// The time of each launch, from the first enqueue to the end, when all are held by a user event.
Sampler outstanding(size_t count) {
  return [count, queue = make_queue(), counter = Counter()]() mutable {
    const double start = now_in_microseconds();
    cl::UserEvent gate(session().context);
    counter.launch(queue, nullptr, gate());
    for (size_t i = 1; i < count; ++i) counter.launch(queue);
    gate.setStatus(CL_COMPLETE);
    queue.finish();
    return counter.vouch((now_in_microseconds() - start) / static_cast<double>(count));
  };
}

Sampler eight_threads() {
  std::vector<Sampler> samplers(8);
  for (Sampler& sampler : samplers) sampler = streamed(0, launch_plainly);
  return [samplers] {
    std::vector<std::future<double>> times;
    times.reserve(samplers.size());
    for (const Sampler& sampler : samplers) {
      times.push_back(std::async(std::launch::async, std::cref(sampler)));
    }
    return sum(times.size(), [&](size_t i) { return times[i].get(); }) / 8;
  };
}

/// Older headers give the same functions other parameter types, so only the layout is relied on.
template <typename Result, typename... Arguments>
Result call_extension(const char* name, Arguments... arguments) {
  const cl::Platform platform(session().device.getInfo<CL_DEVICE_PLATFORM>());
  void* function = clGetExtensionFunctionAddressForPlatform(platform(), name);
  if (function == nullptr) throw Unsupported(fmt::format("the platform lacks {}", name));
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

Sampler command_buffer() {
  if (session().device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_khr_command_buffer") ==
      std::string::npos) {
    throw Unsupported("the device has no command buffers");
  }
  cl_int code = CL_SUCCESS;
  void* created =
      call_extension<void*>("clCreateCommandBufferKHR", 1U, &session().queue(), nullptr, &code);
  check(code);
  const std::shared_ptr<void> commands(
      created, [](void* handle) { call_extension<cl_int>("clReleaseCommandBufferKHR", handle); });
  Counter counter;
  const size_t one = 1;
  for (size_t i = 0; i < launch_count(); ++i) {
    check(call_extension<cl_int>("clCommandNDRangeKernelKHR", created, nullptr, nullptr,
                                 counter.kernel()(), 1U, nullptr, &one, &one, 0U, nullptr, nullptr,
                                 nullptr));
  }
  check(call_extension<cl_int>("clFinalizeCommandBufferKHR", created));
  return [commands, counter]() mutable {
    const double time = time_each(size(5, 1), [&] {
      check(call_extension<cl_int>("clEnqueueCommandBufferKHR", 0U, nullptr, commands.get(), 0U,
                                   nullptr, nullptr));
      session().queue.finish();
      counter.expect_more(launch_count());
    });
    return counter.vouch(time / static_cast<double>(launch_count()));
  };
}

}  // namespace

Catalogue command_benchmarks() {
  return {
      {"launch/streamed", [] { return streamed(0, launch_plainly); }},
      {"launch/event", [] { return streamed(0, launch_with_event); }},
      {"launch/profiled", [] { return streamed(CL_QUEUE_PROFILING_ENABLE, launch_with_event); }},
      {"launch/finish", [] { return streamed(0, launch_and_finish); }},
      {"launch/callback", [] { return streamed(0, launch_to_callback); }},
      {"launch/hop", hop},
      {"launch/out_of_order", out_of_order},
      {"launch/command_buffer", command_buffer},
      {"process/waiting", waiting},
      {"scale/commands_1k", [] { return outstanding(size(1000, 10)); }},
      {"scale/commands_100k", [] { return outstanding(size(100'000, 100)); }},
      {"scale/eight_threads", eight_threads}};
}

}  // namespace culvert::benchmark
