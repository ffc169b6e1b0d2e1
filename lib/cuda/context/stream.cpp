#include "lib/cuda/context/stream.hpp"

#include <algorithm>

#include "lib/cuda/batching/batcher.hpp"
#include "lib/cuda/context/partition.hpp"
#include "lib/cuda/context/query.hpp"
#include "lib/support/backoff.hpp"

namespace culvert::cuda {
namespace {

constexpr std::size_t kMostRecentKernels = 64;

std::atomic<std::uint64_t> last_id{0};

int priority_number(Priority priority) {
  if (priority == Priority::low) return 0;
  int least = 0;
  int greatest = 0;
  driver().cuCtxGetStreamPriorityRange.attempt(&least, &greatest);
  return priority == Priority::high ? greatest : (least + greatest) / 2;
}

}  // namespace

Stream::Stream(Context& context, Priority priority)
    : context_(context), priority_(priority), id_(++last_id) {}

std::shared_ptr<Stream> Stream::create(Context& context, Priority priority,
                                       std::shared_ptr<Partition> partition) {
  std::shared_ptr<Stream> stream(new Stream(context, priority));
  const Context::Scope scope(context);
  CUstream handle = nullptr;
  if (partition) {
    handle = partition->create_stream(priority_number(priority));
    stream->partition_ = std::move(partition);
  } else {
    // A blocking stream would take turns with whatever the application puts in the default stream.
    driver().cuStreamCreateWithPriority(&handle, CU_STREAM_NON_BLOCKING, priority_number(priority));
  }
  stream->enlist(handle, false);
  return stream;
}

std::shared_ptr<Stream> Stream::borrow(Context& context, CUstream handle) {
  require(handle != CU_STREAM_PER_THREAD, CL_INVALID_VALUE,
          "the per-thread stream is another stream on each thread that a queue uses");
  const Context::Scope scope(context);
  CUcontext owner = nullptr;
  driver().cuStreamGetCtx(handle, &owner);
  require(owner == context.handle(), CL_INVALID_VALUE,
          "the stream is not one of the primary context of {}", context.device().name);
  std::shared_ptr<Stream> stream(new Stream(context, Priority::low));
  stream->share();
  stream->enlist(handle != nullptr ? handle : CU_STREAM_LEGACY, true);
  return stream;
}

void Stream::enlist(CUstream handle, bool borrowed) {
  const Lock lock(mutex_);
  handle_ = handle;
  borrowed_ = borrowed;
  const Lock context_lock(context_.mutex_);
  context_.streams_.emplace(this, weak_from_this());
}

void Stream::share() noexcept {
  const Lock lock(mutex_);
  stop_batching();
  shared_ = true;
}

void Stream::give_back() noexcept {
  if (const Lock lock(mutex_); !borrowed_) return;
  CUstream own = nullptr;
  bool follows = false;
  context_.clean_up([&] {
    driver().cuStreamCreateWithPriority(&own, CU_STREAM_NON_BLOCKING, 0);
    const Ref<Fence> end = fence(last_issued());
    if (end->state() == Fence::State::recorded) driver().cuStreamWaitEvent(own, end->handle(), 0);
    follows = true;
  });
  if (!follows) drain();
  // Without one of our own, the default stream is at least one that always exists.
  const Lock lock(mutex_);
  handle_ = own;
  borrowed_ = false;
}

bool Stream::is_capturing() const noexcept {
  const Lock lock(mutex_);
  return is_being_captured();
}

bool Stream::is_being_captured() const noexcept {
  if (!is_shared()) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().cuStreamIsCapturing.attempt(handle_, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Stream::~Stream() {
  {
    const Lock lock(mutex_);
    stop_batching();
  }
  if (outside_wait_ != nullptr) context_.return_event(outside_wait_, false);
  if (handle_ != nullptr && !borrowed_) {
    context_.clean_up([handle = handle_] { driver().cuStreamDestroy.attempt(handle); });
  }
  // This comes last, since the primary context may be released once it has no streams.
  const Lock lock(context_.mutex_);
  context_.streams_.erase(this);
}

Sequence Stream::commit() noexcept {
  if (start_) [[unlikely]] {
    const Lock lock(mutex_);
    place_start();
  }
  const Sequence sequence = next();
  issued_.store(sequence, std::memory_order_release);
  return sequence;
}

void Stream::note_finished(Sequence sequence) noexcept {
  Sequence known = finished_.load(std::memory_order_relaxed);
  while (known < sequence && !finished_.compare_exchange_weak(known, sequence)) {
  }
}

Progress Stream::poll(Sequence sequence) noexcept {
  if (has_passed(sequence)) return Progress::done;
  return sequence > last_issued() ? Progress::pending : drained();
}

Progress Stream::drained() noexcept {
  const Sequence issued = last_issued();
  if (is_gathering() && !context_.faulted()) return Progress::pending;
  const Progress progress = query_progress(context_, [&] {
    const Lock lock(mutex_);
    // A query would spoil the application's capture.
    return is_being_captured() ? CUDA_ERROR_NOT_READY
                               : driver().cuStreamQuery.attempt(ordered_handle());
  });
  if (progress == Progress::done) note_finished(issued);
  return progress;
}

void Stream::drain() noexcept {
  submit();
  for (const Backoff backoff; drained() == Progress::pending;) backoff.pause();
}

Ref<Fence> Stream::make_fence(Sequence sequence, Timing timing) {
  return Ref<Fence>(new Fence(shared_from_this(), sequence, timing));
}

void Stream::record_or_throw(Fence& fence) {
  const Context::Scope scope(context_);
  fence.prepare_event();
  const CUresult result = fence.try_record(ordered_handle());
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) raise(result, "cuEventRecord");
}

Ref<Fence> Stream::fence(Sequence sequence, Timing timing) {
  const Lock lock(mutex_);
  if (timing == Timing::on) {
    interrupt_batching();
    next_goes_alone_ = true;
  } else if (is_gathering()) {
    if (!batch_end_) batch_end_ = make_fence(sequence, timing);
    batch_end_->sequence_.store(std::max(sequence, batch_end_->sequence()),
                                std::memory_order_relaxed);
    return batch_end_;
  }
  Ref<Fence> fence = make_fence(sequence, timing);
  record_or_throw(*fence);
  return fence;
}

Ref<Fence> Stream::end_fence(Timing timing) {
  Ref<Fence> fence = make_fence(last_issued(), timing);
  const Lock lock(mutex_);
  if (is_gathering()) {
    batcher_->add(*fence);
  } else {
    record_or_throw(*fence);
  }
  return fence;
}

void Stream::mark_when_passed_on(const std::shared_ptr<UseEnd>& end) {
  const Lock lock(mutex_);
  if (end->sequence == 0 || end->fence) open_ends_.push_back(end);
  *end = {.sequence = next()};
}

Ref<Fence> Stream::fence_of(const UseEnd& end, Sequence sequence) const noexcept {
  const Lock lock(mutex_);
  return end.sequence == sequence ? end.fence : nullptr;
}

void Stream::place_use_ends() noexcept {
  Ref<Fence> fence;
  std::erase_if(open_ends_, [&](const std::weak_ptr<UseEnd>& open) {
    mutex_.assume_held();
    const std::shared_ptr<UseEnd> end = open.lock();
    if (!end) return true;
    if (end->sequence == next()) return false;
    if (!fence && !has_passed(end->sequence) &&
        or_log([&] { fence = make_fence(last_issued(), Timing::off); })) {
      fence->record(ordered_handle());
    }
    *end = fence ? UseEnd{end->sequence, fence} : UseEnd();
    return true;
  });
}

void Stream::wait_for(Fence& fence) {
  if (&fence.stream() == this || fence.known_done()) return;
  fence.hasten();
  fence.stream().context().require_healthy();
  if (fence.state() != Fence::State::recorded) [[unlikely]] {
    const Context::Scope scope(fence.stream().context());
    const CUresult result = fence.record_if_overdue();
    // Nothing can follow a stream that is being captured.
    if (result == CUDA_ERROR_NOT_READY) return;
    if (result != CUDA_SUCCESS) raise(result, "cuEventRecord");
  }
  driver().cuStreamWaitEvent(handle(), fence.handle(), 0);
  note_wait_for(fence.stream());
}

void Stream::note_wait_for(const Stream& source) noexcept {
  last_waiting_ = next();
  if (source.is_shared() || source.has_followed_shared_stream()) last_after_shared_ = next();
  if (source.follows_pageable_access()) note_pageable_access();
}

void Stream::note_pageable_access() noexcept {
  last_after_pageable_.store(next(), std::memory_order_release);
  context_.has_seen_pageable_access_.store(true, std::memory_order_release);
}

void Stream::note_outside_wait() {
  CUevent event = outside_wait_;
  if (event == nullptr) outside_wait_ = event = context_.take_event(false);
  driver().cuEventRecord(event, handle());
}

bool Stream::has_outside_wait() noexcept {
  CUevent event = outside_wait_;
  const auto query = [&] { return driver().cuEventQuery.attempt(event); };
  return event != nullptr && query_progress(context_, query) == Progress::pending;
}

void Stream::note_kernel(const KernelName& name) {
  const Lock lock(kernels_mutex_);
  auto slot = std::ranges::find(recent_kernels_, name, &RecentKernel::name);
  if (slot == recent_kernels_.end()) {
    slot = std::ranges::min_element(recent_kernels_, {}, &RecentKernel::last_launch);
    if (slot == recent_kernels_.end() ||
        (!has_passed(slot->last_launch) && recent_kernels_.size() < kMostRecentKernels)) {
      slot = recent_kernels_.emplace(recent_kernels_.end());
    }
    slot->name = name;
  }
  slot->last_launch = next();
}

std::vector<std::string> Stream::unfinished_kernels() {
  std::vector<std::string> names;
  const Lock lock(kernels_mutex_);
  for (const RecentKernel& kernel : recent_kernels_) {
    if (!has_passed(kernel.last_launch)) names.push_back(*kernel.name);
  }
  return names;
}

}  // namespace culvert::cuda
