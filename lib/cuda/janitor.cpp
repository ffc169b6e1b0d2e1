#include "lib/cuda/janitor.hpp"

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "lib/cuda/gpu.hpp"
#include "lib/support/executor.hpp"

namespace culvert::cuda {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};

struct Janitor {
  Executor& thread = *new Executor("culvert-tidy", 1);
  std::timed_mutex working;
  std::atomic<bool> exiting{false};
};

Janitor& janitor() {
  static Janitor& instance = []() -> Janitor& {
    // Registered after CUDA's own handler and so run before it: we must not be freeing memory while
    // CUDA takes itself apart.
    std::atexit([] {
      if (forked_after_use()) return;
      janitor().exiting = true;
      if (janitor().working.try_lock_until(std::chrono::system_clock::now() + kPeriod * 10)) {
        janitor().working.unlock();
      }
    });
    return *new Janitor;
  }();
  return instance;
}

void visit(Gpu& gpu) {
  std::this_thread::sleep_for(kPeriod);
  const std::lock_guard lock(janitor().working);
  if (!janitor().exiting && gpu.tidy()) plan_tidying(gpu);
}

}  // namespace

void plan_tidying(Gpu& gpu) {
  janitor().thread.post([&gpu] { visit(gpu); });
}

}  // namespace culvert::cuda
