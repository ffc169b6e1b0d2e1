#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

namespace culvert {

/// Starts a detached thread that takes none of the application's signals.
void start_thread(const char* name, std::function<void()> body);

/// Runs tasks in the order posted, on threads that it starts when they are first needed. The
/// threads last as long as the process, so an Executor is never destroyed.
class Executor {
 public:
  Executor(const char* name, std::size_t width) : name_(name), width_(width) {}
  ~Executor() = delete;

  /// Starts the first thread now, while a failure to do so can still be reported to someone.
  void prepare();
  void post(std::function<void()> task);

  /// Marks a wait that another task may have to end. While it lasts, the calling thread, if it is
  /// an executor's, does not count against that executor's width.
  class Waiting {
   public:
    Waiting() noexcept;
    ~Waiting();
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;

   private:
    Executor* executor_;
  };

 private:
  bool has_runnable_task() const { return !tasks_.empty() && running_ < width_; }
  void add_thread();
  void find_thread() noexcept;
  void serve();

  const char* name_;
  std::size_t width_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<std::size_t> posted_{0};  ///< Lets a thread poll for work without the lock.
  std::size_t threads_ = 0;
  std::size_t running_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace culvert
