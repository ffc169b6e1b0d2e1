#include "lib/runtime/queue/event.hpp"

#include <algorithm>

#include "lib/runtime/base/threads.hpp"
#include "lib/runtime/queue/printing.hpp"
#include "lib/runtime/queue/queue.hpp"
#include "lib/support/backoff.hpp"
#include "lib/support/retry.hpp"

namespace culvert::runtime {
namespace {

thread_local bool taking_steps = false;
thread_local unsigned nested_callbacks = 0;

/// Calls back on this thread. A callback may cause another in the same way, and a long chain of
/// them goes on in the thread for callbacks, where the stack starts afresh.
template <typename Run>
void call_back_here(const Run& run) {
  constexpr unsigned kDeepest = 32;
  if (nested_callbacks >= kDeepest) return retry_until_allocated([&] { callbacks().post(run); });
  ++nested_callbacks;
  or_log(run);
  --nested_callbacks;
}

}  // namespace

Event::Event(Context& context, Setter setter, cl_command_type type)
    : context_(context),
      type_(type),
      unset_(setter == Setter::application),
      unset_causes_(setter == Setter::application ? 1 : 0),
      status_(CL_SUBMITTED) {}

Event::Event(Queue& queue, cl_command_type type)
    : context_(queue.context()),
      queue_(queue),
      type_(type),
      status_(CL_QUEUED),
      queued_at_(queue.is_profiling() ? host_time() : 0) {}

Event::~Event() = default;

Event::TakingSteps::TakingSteps() noexcept : was_taking_steps_(std::exchange(taking_steps, true)) {}

Event::TakingSteps::~TakingSteps() {
  taking_steps = was_taking_steps_;
}

bool Event::is_taking_steps() noexcept {
  return taking_steps;
}

void Event::await_application_with(Event& dependency) noexcept {
  retry_until_allocated([&] {
    const Lock lock(dependency.mutex_);
    if (!dependency.awaits_application()) return;
    dependency.awaiting_dependants_.emplace_back(this);
    add_unset_cause();
  });
}

void Event::pass_to_driver(Event& cause) noexcept {
  await_application_with(cause);
  give_up_own_cause();
}

void Event::add_unset_cause() noexcept {
  if (unset_causes_++ == 0 && queue_) ++queue_->throttle().awaiting_application();
}

void Event::remove_unset_cause(std::vector<Ref<Event>>& freed_dependants) noexcept {
  if (--unset_causes_ > 0) return;
  if (queue_) --queue_->throttle().awaiting_application();
  retry_until_allocated([&] {
    const Lock lock(mutex_);
    // While it is being enqueued, it may have found another cause since.
    if (unset_causes_ > 0) return;
    freed_dependants.insert(freed_dependants.end(), awaiting_dependants_.begin(),
                            awaiting_dependants_.end());
    awaiting_dependants_ = {};
  });
}

/// Each dependency is followed once in its life, so a chain costs time in proportion to its length.
void Event::give_up_own_cause() noexcept {
  if (!unset_.load(std::memory_order_relaxed) || !unset_.exchange(false)) return;
  std::vector<Ref<Event>> freed;
  remove_unset_cause(freed);
  while (!freed.empty()) {
    const Ref<Event> event = std::move(freed.back());
    freed.pop_back();
    event->remove_unset_cause(freed);
  }
}

void Event::abandoned() noexcept {
  // Nobody can set it now, and what waits for it would wait for ever.
  if (type_ != CL_COMMAND_USER) return;
  or_log([&] { cancel(CL_INVALID_EVENT, "a user event was released without being set"); });
}

void Event::cancel(cl_int status, std::string_view failure) {
  if (!concluding_.exchange(true)) end(status, failure);
}

bool Event::set_user_status(cl_int status) {
  if (concluding_.exchange(true)) return false;
  const Ref<Event> alive(this);
  end(status, "the application failed this user event");
  return true;
}

cl_int Event::status() {
  if (stage() == Stage::streamed) {
    fence()->hasten();
    const cuda::Progress progress = fence()->poll();
    if (progress != cuda::Progress::pending) conclude(progress);
  }
  return known_status();
}

cl_int Event::observe(cl_int status) noexcept {
  if (status < 0 && queue_) queue_->note_observed_failure(*this);
  return status;
}

cl_int Event::wait() {
  if (stage() == Stage::ended) return known_status();
  const Executor::Waiting waiting(awaits_application() ? Executor::Awaited::application
                                                       : Executor::Awaited::device);
  sleep_while(Stage::held);
  if (const Stage seen = stage(); seen != Stage::ended) {
    conclude(fence()->settle());
    sleep_while(seen);
  }
  return known_status();
}

void Event::await_resolution() {
  if (is_resolved() || awaits_application()) return;
  {
    const Executor::Waiting waiting(Executor::Awaited::device);
    sleep_while(Stage::held);
  }
  if (!is_resolved()) wait();
}

void Event::sleep_while(Stage current) {
  const auto moved_on = [&] { return stage() != current; };
  if (moved_on()) return;
  linger(moved_on);
  Lock lock(mutex_);
  while (!moved_on()) changed_.wait(lock);
}

void Event::set_issued(Issued issued) noexcept {
  const Stage stage = issued.steps.empty() ? Stage::streamed : Stage::finishing;
  issued_ = std::move(issued);
  const Lock lock(mutex_);
  status_.store(CL_SUBMITTED, std::memory_order_release);
  stage_.store(stage, std::memory_order_release);
  changed_.notify_all();
}

bool Event::has_callbacks() {
  const Lock lock(mutex_);
  return !callbacks_.empty();
}

void Event::announce(bool awaited) {
  call_back();
  if (has_callbacks() || (stage() == Stage::finishing && !awaited)) {
    // With no monitor to be had, this thread must see the command through itself.
    if (!or_log([&] { watch_fence(); })) wait();
  }
  if (is_resolved()) release_dependants();
}

void Event::watch_fence() {
  if (watched_) return;
  if (stage() == Stage::finishing) workers().prepare();
  watch(fence(), [event = Ref(this)] {
    const auto conclude = [event] { event->conclude(event->fence()->poll()); };
    if (event->stage() != Stage::finishing && !printing::is_pending()) return conclude();
    if (!event->concluding_) retry_until_allocated([&] { workers().post(conclude); });
  });
  watched_ = true;
}

void Event::conclude(cuda::Progress progress) {
  if (concluding_.exchange(true)) return;
  printing::flush(this);
  cl_int status = CL_COMPLETE;
  std::string failure;
  const TakingSteps taking;
  try {
    if (progress == cuda::Progress::failed) fence()->wait();
    for (const Submission::Step& step : issued_.steps) step();
  } catch (...) {
    const Failure cause = current_failure();
    status = cause.code;
    or_log([&] { failure = cause.message; });
  }
  if (issued_.stopwatch.is_on() && !issued_.steps.empty()) steps_ended_at_ = host_time();
  issued_.steps.clear();
  issued_.operation.reset();
  end(status, failure);
}

void Event::end(cl_int status, std::string_view failure) {
  give_up_own_cause();
  const bool was_unresolved = queue_ && !is_resolved();
  if (status < 0) or_log([&] { failure_ = failure; });
  // Whoever sees the command ended must find its failure noted.
  // An event is no sure way to tell the application, since most are released unread.
  if (status < 0 && unobserved && !has_callbacks() &&
      (!follows_user_failure || type_ == CL_COMMAND_SEMAPHORE_WAIT_KHR)) {
    queue_->note_unobserved_failure(*this);
  }
  {
    const Lock lock(mutex_);
    status_.store(status, std::memory_order_release);
    stage_.store(Stage::ended, std::memory_order_release);
    changed_.notify_all();
  }
  if (was_unresolved) queue_->forget(*this);
  release_dependants();
  call_back();
}

void Event::when_resolved(std::function<void()> dependant) {
  {
    const Lock lock(mutex_);
    if (!is_resolved()) return dependants_.push_back(std::move(dependant));
  }
  dependant();
}

void Event::release_dependants() {
  std::vector<std::function<void()>> dependants;
  {
    const Lock lock(mutex_);
    dependants.swap(dependants_);
  }
  for (const auto& dependant : dependants) or_log(dependant);
}

void Event::add_callback(cl_int status, Callback callback, void* user_data) {
  this->status();
  if (type_ != CL_COMMAND_USER) callbacks().prepare();
  Lock lock(mutex_);
  if (const cl_int reached = known_status(); reached <= status) {
    lock.unlock();
    return call_back_here([=, event = Ref(this)] {
      callback(event->handle(), reached < 0 ? event->observe(reached) : status, user_data);
    });
  }
  if (stage() != Stage::held) watch_fence();
  callbacks_.push_back({status, callback, user_data});
}

/// Calls the callbacks whose status has been reached. A user event's run on the thread that set it.
void Event::call_back() {
  Lock lock(mutex_);
  const cl_int reached = known_status();
  const auto is_due = [&](const Registration& each) { return reached <= each.status; };
  std::vector<Registration> calls;
  const std::size_t registered = callbacks_.size();
  retry_until_allocated([&] { calls.reserve(registered); });
  for (const cl_int status : {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE}) {
    std::ranges::copy_if(callbacks_, std::back_inserter(calls),
                         [&](const auto& each) { return each.status == status && is_due(each); });
  }
  if (calls.empty()) return;
  std::erase_if(callbacks_, is_due);
  const auto run = [event = Ref(this), calls = std::move(calls), reached] {
    event->observe(reached);
    for (const Registration& call : calls) {
      call.callback(event->handle(), reached < 0 ? reached : call.status, call.user_data);
    }
  };
  // Posting under the lock keeps the callbacks of one event in the order of their statuses.
  if (type_ != CL_COMMAND_USER) return retry_until_allocated([&] { callbacks().post(run); });
  lock.unlock();
  call_back_here(run);
}

Event::Times Event::times() {
  Lock lock(mutex_);
  if (!interval_) {
    lock.unlock();
    const cuda::Interval measured = issued_.stopwatch.read(*fence());
    lock.lock();
    if (!interval_) interval_ = measured;
  }
  const cuda::Interval interval = *interval_;
  const std::uint64_t completed = std::max(interval.end, steps_ended_at_);
  // A transfer's steps are a part of it, and a kernel's run its children.
  const bool is_kernel = type_ == CL_COMMAND_NDRANGE_KERNEL || type_ == CL_COMMAND_TASK;
  return {queued_at_, issued_.stopwatch.submitted_at(), interval.start,
          is_kernel ? interval.end : completed, completed};
}

}  // namespace culvert::runtime
