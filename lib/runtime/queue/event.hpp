#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/runtime/context/context.hpp"
#include "lib/runtime/queue/operation.hpp"
#include "lib/support/mutex.hpp"

namespace culvert::runtime {

class Queue;

/// The progress of a command, or a user event. Nothing follows a command on the GPU unless someone
/// asks: whoever queries or waits polls its fence, and the monitor does so only for callbacks and
/// for steps on the host. Thread-safe.
class Event final : public Object<_cl_event> {
 public:
  using Callback = void(CL_CALLBACK*)(cl_event, cl_int, void*);

  enum class Stage : std::uint8_t {
    held,       ///< Not yet submitted; or a user event that is not yet set.
    finishing,  ///< Submitted, with steps left for the host.
    streamed,   ///< Wholly in a stream, so that a dependant need only follow its fence.
    ended,      ///< Complete, or failed.
  };

  /// What a queue knows once it has submitted the command.
  struct Issued {
    Ref<cuda::Fence> end;
    Stopwatch stopwatch;
    std::vector<Submission::Step> steps;
    std::unique_ptr<Operation> operation;  ///< If there are steps.
  };

  struct Times {
    std::uint64_t queued;
    std::uint64_t submitted;
    std::uint64_t started;
    std::uint64_t ended;
    std::uint64_t completed;  ///< When the commands that a kernel enqueued had ended too.
  };

  enum class Setter : bool { application, driver };

  /// A user event, or one that the driver sets as if it were.
  explicit Event(Context& context, Setter setter = Setter::application,
                 cl_command_type type = CL_COMMAND_USER);
  Event(Queue& queue, cl_command_type type);

  static Event& of(cl_event handle) noexcept { return *static_cast<Event*>(handle); }
  /// Marks a thread that is seeing a command through: taking its steps on the host, or dropping
  /// what it held. Either may run the application's code, which must not wait for that command.
  class TakingSteps {
   public:
    TakingSteps() noexcept;
    ~TakingSteps();
    TakingSteps(const TakingSteps&) = delete;
    TakingSteps& operator=(const TakingSteps&) = delete;

   private:
    bool was_taking_steps_;
  };
  static bool is_taking_steps() noexcept;

  Context& context() const noexcept { return *context_; }
  Queue* queue() const noexcept { return queue_.get(); }
  cl_command_type command_type() const noexcept { return type_; }

  /// The execution status, brought up to date.
  cl_int status();
  /// Sleeps until the event has ended, taking the host's steps itself. Returns the final status.
  cl_int wait();
  /// Sleeps until it is resolved, so that work outside OpenCL can follow it. It returns at once
  /// if the event awaits the application, since the caller might then be waiting for itself.
  void await_resolution();
  /// The status that was last seen.
  cl_int known_status() const noexcept { return status_.load(std::memory_order_acquire); }
  /// Passes on a status that the application is being told, which its queue then need not report.
  cl_int observe(cl_int status) noexcept;
  /// Why it failed. Valid once its status is negative.
  const std::string& failure() const noexcept { return failure_; }

  /// `status` is CL_SUBMITTED, CL_RUNNING or CL_COMPLETE.
  void add_callback(cl_int status, Callback callback, void* user_data);
  /// Returns false if the user event was set before.
  bool set_user_status(cl_int status);
  /// Says that the driver will now set it as `cause` ends.
  void pass_to_driver(Event& cause) noexcept;
  /// Whether it is, or depends on, an event that the application has yet to set.
  bool awaits_application() const noexcept {
    return unset_causes_.load(std::memory_order_acquire) > 0 && stage() == Stage::held;
  }
  /// For a complete command of a profiling queue.
  Times times();

  // For the queue.

  Stage stage() const noexcept { return stage_.load(std::memory_order_acquire); }
  /// Whether a dependant can be submitted.
  bool is_resolved() const noexcept { return stage() >= Stage::streamed; }
  /// Valid once the stage has been seen to be `streamed`.
  const Ref<cuda::Fence>& fence() const noexcept { return issued_.end; }
  /// Calls `dependant`, with no lock held, once the event is resolved: at once if it is already.
  void when_resolved(std::function<void()> dependant);

  /// Makes it await the application for as long as `dependency` does.
  void await_application_with(Event& dependency) noexcept;

  /// Records the submission. announce() must follow, outside the queue's lock.
  void set_issued(Issued issued) noexcept;
  /// Acts on the submission. `awaited` says that a thread is about to wait().
  void announce(bool awaited);
  /// Fails a command that was never submitted, unless another thread has just done so.
  void cancel(cl_int status, std::string_view failure);

  /// Its place among its queue's unresolved commands, or zero if it never was one.
  std::uint64_t serial = 0;
  /// Whether its call returns without waiting for it, so that its queue must report a failure.
  bool unobserved = false;
  /// Whether it fails only because a user event did, which is no news to the application.
  std::atomic<bool> follows_user_failure{false};

 private:
  struct Registration {
    cl_int status;
    Callback callback;
    void* user_data;
  };

  ~Event() override;
  void abandoned() noexcept override;

  void end(cl_int status, std::string_view failure);
  void give_up_own_cause() noexcept;
  void add_unset_cause() noexcept;
  void remove_unset_cause(std::vector<Ref<Event>>& freed_dependants) noexcept;
  bool has_callbacks();
  void watch_fence();
  void conclude(cuda::Progress progress);
  void call_back();
  void release_dependants();
  void sleep_while(Stage stage);

  Ref<Context> context_;
  Ref<Queue> queue_;
  cl_command_type type_;
  std::atomic<bool> unset_{false};  ///< Whether the application has yet to set this very event.
  /// One for that, and one for each dependency that awaits the application.
  std::atomic<std::size_t> unset_causes_{0};
  std::atomic<Stage> stage_{Stage::held};
  std::atomic<cl_int> status_;
  std::atomic<bool> concluding_{false};  ///< Claimed by the one thread that ends the event.
  std::atomic<bool> watched_{false};
  Issued issued_;
  std::string failure_;
  std::uint64_t queued_at_ = 0;
  std::uint64_t steps_ended_at_ = 0;

  Mutex mutex_;
  Condition changed_;
  std::vector<std::function<void()>> dependants_ GUARDED_BY(mutex_);
  /// The events that count this one among their unset causes.
  std::vector<Ref<Event>> awaiting_dependants_ GUARDED_BY(mutex_);
  std::vector<Registration> callbacks_ GUARDED_BY(mutex_);
  std::optional<cuda::Interval> interval_ GUARDED_BY(mutex_);  ///< So that every query agrees.
};

}  // namespace culvert::runtime
