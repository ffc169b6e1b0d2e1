#include "lib/runtime/sharing/semaphore.hpp"

#include <fcntl.h>

#include <algorithm>

#include "lib/graphics/vulkan_semaphores.hpp"
#include "lib/runtime/threads.hpp"
#include "lib/support/insist.hpp"

namespace culvert::runtime {
namespace {

/// Enqueues a command with an event, whether or not the application wants one.
template <typename Function>
Ref<Event> enqueue_with_event(Queue& queue, Command command, Function function) {
  cl_event handle = nullptr;
  cl_event* const wanted = std::exchange(command.event, &handle);
  queue.enqueue(command, std::move(function));
  Ref<Event> event(static_cast<Event*>(handle));
  if (wanted != nullptr) {
    *wanted = handle;
  } else {
    event->release();
  }
  return event;
}

/// Ends `stand_in` as `signal` ends.
void follow(const Ref<Event>& signal, const Ref<Event>& stand_in) {
  const auto end = [=] {
    const cl_int status = signal->wait();
    stand_in->cancel(status, status < 0 ? signal->failure() : "");
  };
  signal->when_resolved([=] {
    if (signal->stage() == Event::Stage::ended) return end();
    insist([&] { watch(signal->fence(), end); });
  });
}

}  // namespace

bool Semaphore::can_export(const Device& device) {
  return graphics::can_make_semaphores(device.hardware().uuid);
}

Semaphore::Semaphore(Context& context, Options options)
    : context_(context), options_(std::move(options)) {
  cuda::Gpu& gpu = context.gpu(options_.device_index);
  if (options_.exportable) exported_ = graphics::make_semaphore(gpu.device().uuid);
  if (options_.exportable || options_.imported) {
    external_.emplace(gpu, options_.imported.value_or(exported_.get()));
  }
}

Semaphore::~Semaphore() = default;

void Semaphore::abandoned() noexcept {
  // Nobody can signal it now, and the waits that came first would wait for ever.
  for (;;) {
    std::unique_lock lock(mutex_);
    if (stand_ins_.empty()) return;
    const Ref<Event> stand_in = std::move(stand_ins_.front());
    stand_ins_.pop_front();
    lock.unlock();
    or_log([&] {
      stand_in->cancel(CL_INVALID_SEMAPHORE_KHR, "a semaphore was released without a signal");
    });
  }
}

bool Semaphore::is_signalled() {
  std::unique_lock lock(mutex_);
  if (external_) return signalled_in_ && signalled_in_->poll(signal_) == cuda::Progress::done;
  const Ref<Event> next = signals_.empty() ? nullptr : signals_.front();
  const Ref<Event> taken = last_taken_;
  const Ref<Event> wait = last_wait_;
  lock.unlock();
  if (next && next->status() == CL_COMPLETE) return true;
  return taken && taken->status() == CL_COMPLETE && wait->status() > CL_COMPLETE;
}

int Semaphore::export_descriptor() const {
  const int duplicate = fcntl(exported_.get(), F_DUPFD_CLOEXEC, 0);
  require(duplicate >= 0, CL_OUT_OF_RESOURCES, "the process has no file descriptor to spare");
  return duplicate;
}

void Semaphore::signal_in(cuda::Stream& stream) {
  if (!external_) return;
  const std::lock_guard lock(mutex_);
  external_->signal(stream);
  signalled_in_ = stream.shared_from_this();
  signal_ = stream.next();
}

void Semaphore::wait_in(cuda::Stream& stream) {
  if (!external_) return;
  const std::lock_guard lock(mutex_);
  external_->wait(stream);
  signalled_in_ = nullptr;
}

void Semaphore::add_signal(const Ref<Event>& signal) {
  std::unique_lock lock(mutex_);
  if (stand_ins_.empty()) {
    // Two signals that are both complete count as one.
    const auto passed = [](const Ref<Event>& event) {
      return event->is_resolved() && (!event->fence() || event->fence()->known_done());
    };
    while (signals_.size() > 1 && passed(signals_[0]) && passed(signals_[1])) signals_.pop_front();
    return insist([&] { signals_.push_back(signal); });
  }
  const Ref<Event> stand_in = std::move(stand_ins_.front());
  stand_ins_.pop_front();
  lock.unlock();
  stand_in->pass_to_driver();
  insist([&] { follow(signal, stand_in); });
}

Ref<Event> Semaphore::take_signal() {
  const std::lock_guard lock(mutex_);
  if (signals_.empty()) return stand_ins_.emplace_back(make_ref<Event>(context()));
  Ref<Event> signal = std::move(signals_.front());
  signals_.pop_front();
  return signal;
}

void Semaphore::put_back(const Ref<Event>& taken) noexcept {
  const std::lock_guard lock(mutex_);
  if (std::erase(stand_ins_, taken) == 0) insist([&] { signals_.push_front(taken); });
}

void Semaphore::note_wait(Ref<Event> taken, Ref<Event> wait) noexcept {
  // The old ones are dropped after the lock.
  const std::lock_guard lock(mutex_);
  std::swap(last_taken_, taken);
  std::swap(last_wait_, wait);
}

void Semaphore::signal(Queue& queue, const Command& command,
                       const std::vector<Ref<Semaphore>>& semaphores) {
  const auto is_own = [](const Ref<Semaphore>& each) { return !each->external_; };
  const auto submit = [semaphores](Submission& submission) {
    for (const Ref<Semaphore>& each : semaphores) each->signal_in(submission.stream());
  };
  const Ref<Event> event = std::ranges::any_of(semaphores, is_own)
                               ? enqueue_with_event(queue, command, submit)
                               : queue.enqueue(command, submit);
  for (const Ref<Semaphore>& each : semaphores) {
    if (is_own(each)) each->add_signal(event);
  }
  // The other API may submit its wait as soon as we return, and the signal must come first.
  if (event && !std::ranges::all_of(semaphores, is_own)) event->await_resolution();
}

void Semaphore::wait(Queue& queue, const Command& command, std::vector<Ref<Semaphore>> semaphores) {
  const auto submit = [semaphores](Submission& submission) {
    for (const Ref<Semaphore>& each : semaphores) each->wait_in(submission.stream());
  };
  const bool any_external =
      std::erase_if(semaphores, [](auto& each) { return each->external_.has_value(); });
  Ref<Event> event;
  if (semaphores.empty()) {
    event = queue.enqueue(command, submit);
  } else {
    std::vector<Ref<Event>> taken;
    taken.reserve(semaphores.size());
    try {
      std::vector<cl_event> waits(command.waits.begin(), command.waits.end());
      for (const Ref<Semaphore>& each : semaphores) {
        waits.push_back(taken.emplace_back(each->take_signal())->handle());
      }
      event = enqueue_with_event(queue, {command.type, waits, command.event}, submit);
    } catch (...) {
      for (std::size_t index = taken.size(); index-- > 0;) {
        semaphores[index]->put_back(taken[index]);
      }
      throw;
    }
    for (std::size_t index = 0; index < taken.size(); ++index) {
      semaphores[index]->note_wait(taken[index], event);
    }
  }
  // Likewise, the other API may submit its next signal.
  if (event && any_external) event->await_resolution();
}

}  // namespace culvert::runtime
