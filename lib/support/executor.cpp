#include "lib/support/executor.hpp"

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

#include "lib/support/backoff.hpp"
#include "lib/support/log.hpp"

namespace culvert {
namespace {

thread_local Executor* serving = nullptr;

/// A new thread inherits its creator's mask, so the creator holds the mask while it starts one.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault in a callback is the application's to handle, and blocking it would be fatal.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_;
};

}  // namespace

void start_thread(const char* name, std::function<void()> body) {
  const SignalsBlocked blocked;
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

void Executor::prepare() {
  const std::lock_guard lock(mutex_);
  if (threads_ == 0) add_thread();
}

void Executor::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  posted_.fetch_add(1, std::memory_order_relaxed);
  find_thread();
}

void Executor::add_thread() {
  start_thread(name_, [this] { serve(); });
  ++threads_;
}

void Executor::find_thread() noexcept {
  if (!has_runnable_task()) return;
  const std::size_t idle = threads_ - running_ - waiting_;
  // One would do, but glibc can lose a wake-up that is meant for only one of several (bug 25847).
  if (idle > 0) wake_.notify_all();
  if (idle >= tasks_.size() || running_ + idle >= width_) return;
  // If no thread can be had, those that exist will come to the task.
  or_log([&] { add_thread(); });
}

void Executor::serve() {
  serving = this;
  std::unique_lock lock(mutex_);
  for (;;) {
    if (!has_runnable_task()) {
      const std::size_t seen = posted_.load(std::memory_order_relaxed);
      lock.unlock();
      linger([&] { return posted_.load(std::memory_order_relaxed) != seen; });
      lock.lock();
      wake_.wait(lock, [&] { return has_runnable_task(); });
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++running_;
    lock.unlock();
    or_log(task);
    task = nullptr;
    lock.lock();
    --running_;
  }
}

Executor::Waiting::Waiting() noexcept : executor_(std::exchange(serving, nullptr)) {
  if (executor_ == nullptr) return;
  const std::lock_guard lock(executor_->mutex_);
  --executor_->running_;
  ++executor_->waiting_;
  executor_->find_thread();
}

Executor::Waiting::~Waiting() {
  if (executor_ == nullptr) return;
  serving = executor_;
  const std::lock_guard lock(executor_->mutex_);
  ++executor_->running_;
  --executor_->waiting_;
}

}  // namespace culvert
