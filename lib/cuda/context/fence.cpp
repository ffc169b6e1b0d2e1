#include <algorithm>

#include "lib/cuda/context/query.hpp"
#include "lib/cuda/context/stream.hpp"
#include "lib/support/backoff.hpp"

namespace culvert::cuda {
namespace {

/// The most nanoseconds between two commands that share a time stamp. The host's clock takes the
/// gap out again, so this only bounds the error if the two clocks disagree.
constexpr std::uint64_t kLongestSharedGap = 20'000;
/// A launch that seems to take longer may have lost the processor after its work had started.
constexpr std::uint64_t kLongestLaunch = 15'000;

}  // namespace

Fence::Fence(std::shared_ptr<Stream> stream, Sequence sequence, Timing timing) noexcept
    : stream_(std::move(stream)),
      sequence_(sequence),
      timing_(timing),
      made_at_(is_timed() ? host_time() : 0),
      covers_(stream_->last_issued()) {}

Fence::~Fence() {
  if (event_ != nullptr) stream_->context().return_event(event_, is_timed());
}

CUevent Fence::prepare_event() {
  if (event_ == nullptr) event_ = stream_->context().take_event(is_timed());
  return event_;
}

void Fence::note_recorded() noexcept {
  state_.store(State::recorded, std::memory_order_release);
}

CUresult Fence::try_record(CUstream stream) noexcept {
  stream_->mutex_.assume_held();
  recorded_at_ = is_timed() ? host_time() : 0;
  if (same_as_ && same_as_->state() == State::recorded &&
      recorded_at_ - same_as_->recorded_at_ <= kLongestSharedGap) {
    note_recorded();
    return CUDA_SUCCESS;
  }
  same_as_ = nullptr;
  CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
  if (stream_->is_being_captured()) {
    result = CUDA_ERROR_NOT_READY;
  } else if (or_log([&] { prepare_event(); })) {
    result = driver().cuEventRecord.attempt(event_, stream);
  }
  state_.store(result == CUDA_SUCCESS ? State::recorded : State::overdue,
               std::memory_order_release);
  return result;
}

void Fence::note_work_issued() noexcept {
  work_issued_at_ = std::min(host_time(), recorded_at_ + kLongestLaunch);
}

CUresult Fence::record_if_overdue() noexcept {
  if (state() != State::overdue) return CUDA_SUCCESS;
  const Lock lock(stream_->mutex_);
  return state() == State::overdue ? try_record(stream_->ordered_handle()) : CUDA_SUCCESS;
}

Progress Fence::poll() noexcept {
  if (known_done()) return Progress::done;
  const Progress progress = query_progress(stream_->context(), [&] {
    if (state() == State::gathered) return CUDA_ERROR_NOT_READY;
    const CUresult result = record_if_overdue();
    return result == CUDA_SUCCESS ? driver().cuEventQuery.attempt(handle()) : result;
  });
  if (progress == Progress::done) {
    stream_->note_finished(covers_);
    done_.store(true, std::memory_order_release);
  }
  return progress;
}

void Fence::hasten() noexcept {
  if (state() == State::gathered) stream_->submit();
}

Progress Fence::settle() noexcept {
  hasten();
  Progress progress = poll();
  if (progress != Progress::pending) return progress;
  const Backoff backoff;
  while ((progress = poll()) == Progress::pending) backoff.pause_attentively();
  backoff.remember();
  return progress;
}

void Fence::wait() {
  if (settle() == Progress::failed) stream_->context().require_healthy();
}

}  // namespace culvert::cuda
