// How work reaches a stream: at once, or gathered by its Batcher.

#include "lib/cuda/batching/batcher.hpp"
#include "lib/cuda/context/batch_timer.hpp"
#include "lib/cuda/context/stream.hpp"
#include "lib/support/backoff.hpp"

namespace culvert::cuda {
namespace {

/// Waking the timer costs the enqueuing thread a system call, so it stays awake for this long.
constexpr std::uint64_t kTimerLinger = 1'000'000;

}  // namespace

void Stream::allow_batching() {
  const Lock lock(mutex_);
  // Without a batcher it also never exchanges its CUDA stream for another partition's.
  if (!is_shared() && !is_confined()) batcher_ = Batcher::create(context_.handle());
}

void Stream::stop_batching() noexcept {
  if (!batcher_) return;
  submit_batch();
  context_.clean_up([&] {
    mutex_.assume_held();
    batcher_->destroy();
  });
  batcher_.reset();
}

CUstream Stream::handle() noexcept {
  const Lock lock(mutex_);
  interrupt_batching();
  place_use_ends();
  place_start();
  used_by_ = next();
  ++places_taken_;
  return ordered_handle();
}

void Stream::issue(const Work& work) {
  const Lock lock(mutex_);
  used_by_ = next();
  if (batcher_ && gather(work)) return;
  submit_batch();
  place_use_ends();
  const Ref<Fence> start = start_;
  place_start();
  // Creating the event of the end would otherwise count as the time of short work on an idle GPU.
  if (start) context_.return_event(context_.take_event(true), true);
  ++places_taken_;
  const CUresult result = cuda::issue(work, ordered_handle());
  if (result != CUDA_SUCCESS) raise(result, call_name(work));
  if (start) start->note_work_issued();
  if (!batcher_) return;
  BatchPolicy& policy = batcher_->policy();
  policy.note_issued(kind_of(work));
  if (policy.is_timing()) policy.note_return(host_time());
}

bool Stream::gather(const Work& work) {
  BatchPolicy& policy = batcher_->policy();
  const std::uint64_t kind = kind_of(work);
  const bool is_bracketed = std::exchange(next_goes_alone_, false);
  if (!policy.is_candidate(kind, is_large(work)) || is_bracketed) return false;
  const BatchPolicy::Choice choice = policy.choose(batcher_->size(), host_time());
  if (choice == BatchPolicy::Choice::alone) return false;
  if (choice == BatchPolicy::Choice::new_batch || !batcher_->has_room_for(work)) {
    submit_batch();
    policy.note_new_batch(host_time());
  }
  if (!is_batching()) {
    // Without the timer, gathered work might never start.
    if (!or_log([&] { watch_batches(weak_from_this()); })) return false;
    watched_ = true;
    policy.note_new_batch(host_time());
  }
  batcher_->add(work, kind, start_.get());
  start_ = nullptr;
  due_at_.store(policy.deadline(), std::memory_order_relaxed);
  gathering_.store(true, std::memory_order_release);
  return true;
}

void Stream::submit_batch() noexcept {
  if (!is_gathering()) return;
  CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
  const Sequence covered = last_issued();
  context_.clean_up([&] {
    mutex_.assume_held();
    result = batcher_->submit(ordered_handle());
    if (result != CUDA_SUCCESS || !batch_end_ || !batch_end_->has_other_references()) return;
    batch_end_->covers_ = covered;
    batch_end_->record(handle_);
  });
  if (result != CUDA_SUCCESS) {
    // Commands that were accepted have not run, and later ones must not run without them.
    batcher_->abandon();
    if (!context_.was_reset()) context_.note_fault(result);
  }
  batch_end_ = nullptr;
  gathering_.store(false, std::memory_order_release);
}

void Stream::interrupt_batching() noexcept {
  if (!batcher_) return;
  submit_batch();
  batcher_->policy().interrupt();
}

void Stream::submit() noexcept {
  const Lock lock(mutex_);
  interrupt_batching();
  // The fence of an owed wait would keep the stream alive for ever.
  ordered_handle();
}

void Stream::flush() noexcept {
  if (!is_batching()) return;
  const Lock lock(mutex_);
  if (batcher_ && batcher_->policy().obeys_flush(host_time())) submit_batch();
}

bool Stream::submit_if_due(std::uint64_t now) noexcept {
  // The lock is left alone until then, since the enqueuing thread would sleep on it.
  const auto is_due = [&] { return now >= due_at_ + (is_gathering() ? 0 : kTimerLinger); };
  if (!is_due()) return true;
  const Lock lock(mutex_);
  if (!is_due()) return true;
  if (!is_gathering()) return watched_ = false;
  submit_batch();
  return true;
}

Ref<Fence> Stream::start_fence(Ref<Fence> previous_end) {
  // Whether it is recorded now or with a batch depends on the work that follows it.
  start_ = make_fence(next(), Timing::on);
  start_->same_as_ = std::move(previous_end);
  return start_;
}

void Stream::place_start() noexcept {
  if (!start_) return;
  const Ref<Fence> start = std::move(start_);
  const auto add_to_batch = [&] {
    mutex_.assume_held();
    batcher_->add(*start);
  };
  if (is_gathering() && or_log(add_to_batch)) return;
  submit_batch();
  start->record(ordered_handle());
}

}  // namespace culvert::cuda
