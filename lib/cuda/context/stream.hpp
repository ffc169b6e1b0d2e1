#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/cuda/batching/work.hpp"
#include "lib/cuda/context/context.hpp"
#include "lib/support/mutex.hpp"
#include "lib/support/reference.hpp"

namespace culvert::cuda {

enum class Progress : std::uint8_t { pending, done, failed };
enum class Priority : std::uint8_t { low, medium, high };
enum class Timing : bool { off, on };

/// The number of a command in its stream, counted from 1.
using Sequence = std::uint64_t;

/// A kernel's name, which a stream may have to give after the kernel is gone.
using KernelName = std::shared_ptr<const std::string>;

class Batcher;
class Fence;
class Partition;
struct UseEnd;

/// A CUDA stream whose commands are numbered, so that remembering where something was last used
/// costs a store and no CUDA event. One thread at a time issues commands; any may ask about them.
///
/// A stream that batches may gather the Work that it is given, and submit it a moment later. Every
/// other CUDA call gets the stream from handle(), which submits that work first.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  /// Its kernels run in `partition`, or on the whole GPU if that is null.
  static std::shared_ptr<Stream> create(Context& context, Priority priority = Priority::low,
                                        std::shared_ptr<Partition> partition = nullptr);
  /// Over the application's stream. Fails with CL_INVALID_VALUE if that cannot be used.
  static std::shared_ptr<Stream> borrow(Context& context, CUstream handle);
  ~Stream();

  Context& context() const noexcept { return context_; }
  /// Whether its kernels run in a partition. A graph's kernels would not: they run in the context
  /// that their nodes were made in, whichever stream launches the graph.
  bool is_confined() const noexcept { return partition_ != nullptr; }
  const std::shared_ptr<Partition>& partition() const noexcept { return partition_; }
  /// For the thread that issues, and for one CUDA call: it must not be kept.
  CUstream handle() noexcept;

  /// Notes that the application puts work of its own in the stream, which has no numbers.
  void share() noexcept;
  bool is_shared() const noexcept { return shared_.load(std::memory_order_relaxed); }
  /// Goes on in a stream of our own, behind the borrowed one, which may then be destroyed.
  void give_back() noexcept;
  /// Whether the application is recording it into a graph, where our events would never pass.
  bool is_capturing() const noexcept;

  /// The command being issued.
  Sequence next() const noexcept { return last_issued() + 1; }
  /// Issues a part of that command. Needs a Scope. The parameters are copied before it returns.
  void issue(const Work& work);
  /// Ends that command, once all its parts are issued.
  Sequence commit() noexcept;
  Sequence last_issued() const noexcept { return issued_.load(std::memory_order_acquire); }

  /// For the thread that issues: how many calls have each taken a place in the CUDA stream, apart
  /// from batches. One command may make many.
  std::uint64_t places_taken() const noexcept { return places_taken_; }
  /// Whether a command has been seen to finish. Asks nothing of CUDA.
  bool has_passed(Sequence sequence) const noexcept {
    return finished_.load(std::memory_order_acquire) >= sequence;
  }
  /// For whoever has seen that by other means.
  void note_finished(Sequence sequence) noexcept;
  /// Whether the command being issued is known to have nothing ahead of it, in any stream.
  bool is_idle() const noexcept {
    return has_passed(last_issued()) && last_waiting_ != next() && !is_shared();
  }
  /// Asks CUDA too, which can tell only whether the whole stream has drained.
  Progress poll(Sequence sequence) noexcept;
  /// Waits until it has: the last resort where no fence can be made.
  void drain() noexcept;

  /// A fence behind everything issued so far, on behalf of the command `sequence`. Without a time
  /// stamp it may also lie behind the rest of a batch. With one, the next work is not gathered.
  Ref<Fence> fence(Sequence sequence, Timing timing = Timing::off);
  /// For the thread that issues: a fence right behind the last command, for that command's event.
  /// If it is dropped before its batch is submitted, it costs no CUDA event.
  Ref<Fence> end_fence(Timing timing);
  /// The same for a time stamp right ahead of the next work of the command being issued. If that
  /// follows `previous_end` within moments, the two share a CUDA event.
  Ref<Fence> start_fence(Ref<Fence> previous_end);
  /// Makes `end` that of the command being issued. It gets its fence ahead of the first later work
  /// that is not gathered, unless that work's command has taken it over.
  void mark_when_passed_on(const std::shared_ptr<UseEnd>& end);
  /// The fence that `end` has got, if it has one and is that of the command `sequence`.
  Ref<Fence> fence_of(const UseEnd& end, Sequence sequence) const noexcept;
  /// Holds later commands, on the GPU, until `fence` is passed. Needs a Scope.
  void wait_for(Fence& fence);
  /// The same for a fence of end_fence(), at the start of a command. It is often cheaper, in the
  /// way that stream_handover.cpp describes.
  void follow(Fence& end);

  // These are in stream_batching.cpp.

  void allow_batching();
  /// Whether it has gathered work lately, and so runs work that is very short.
  bool is_batching() const noexcept { return watched_.load(std::memory_order_relaxed); }
  bool is_gathering() const noexcept { return gathering_.load(std::memory_order_acquire); }
  /// Submits what is gathered.
  void submit() noexcept;
  /// The same for clFlush. A program that flushes all the time has the timer do it instead.
  void flush() noexcept;
  /// For the timer. Returns false once the stream no longer needs it.
  bool submit_if_due(std::uint64_t now) noexcept;

  // These are for outside_waits.hpp.

  bool has_followed_shared_stream() const noexcept { return !has_passed(last_after_shared_); }
  void note_outside_wait();
  bool has_outside_wait() noexcept;

  /// Notes that a kernel of the command being issued may write or poll pageable memory.
  void note_pageable_access() noexcept;
  /// Whether such a kernel may still be ahead, here or in a stream that this one has waited for.
  bool follows_pageable_access() const noexcept {
    return !has_passed(last_after_pageable_.load(std::memory_order_acquire));
  }

  /// Remembers that the command being issued runs this kernel, in case it faults.
  void note_kernel(const KernelName& name);
  std::vector<std::string> unfinished_kernels();

 private:
  friend class Fence;

  struct RecentKernel {
    KernelName name;
    Sequence last_launch = 0;
  };

  Stream(Context& context, Priority priority);
  void enlist(CUstream handle, bool borrowed);
  bool is_being_captured() const noexcept REQUIRES(mutex_);
  Progress drained() noexcept;
  Ref<Fence> make_fence(Sequence sequence, Timing timing);
  void record_or_throw(Fence& fence) REQUIRES(mutex_);

  void note_wait_for(const Stream& source) noexcept;

  /// The CUDA stream, in which all the commands submitted so far are ahead of whatever comes next.
  CUstream ordered_handle() noexcept REQUIRES(mutex_) {
    if (owed_wait_) make_owed_wait();
    return handle_;
  }
  bool take_over(Fence& end);
  CUstream hand_over(Fence& end, const Stream& taker, CUstream exchanged);
  void make_owed_wait() noexcept REQUIRES(mutex_);

  bool gather(const Work& work) REQUIRES(mutex_);
  void submit_batch() noexcept REQUIRES(mutex_);
  void interrupt_batching() noexcept REQUIRES(mutex_);
  void place_start() noexcept REQUIRES(mutex_);
  void place_use_ends() noexcept REQUIRES(mutex_);
  void stop_batching() noexcept REQUIRES(mutex_);

  Context& context_;
  const Priority priority_;
  const std::uint64_t id_;  ///< Unique in the process.
  std::shared_ptr<Partition> partition_;
  std::atomic<bool> shared_{false};
  std::atomic<Sequence> issued_{0};
  std::atomic<Sequence> finished_{0};
  std::uint64_t places_taken_ = 0;
  Sequence last_waiting_ = 0;  ///< The last command that waited for another stream.
  /// The last command that waited for a shared stream, or for one that may be waiting for such.
  std::atomic<Sequence> last_after_shared_{0};
  /// The last command that had such a kernel as note_pageable_access() tells of, or waited for one.
  std::atomic<Sequence> last_after_pageable_{0};
  std::atomic<CUevent> outside_wait_{nullptr};  ///< Recorded behind the last such wait.

  mutable Mutex mutex_;
  CUstream handle_ GUARDED_BY(mutex_) = nullptr;
  bool borrowed_ GUARDED_BY(mutex_) = false;
  Sequence used_by_ GUARDED_BY(mutex_) = 0;  ///< The last command that has begun to use it.
  Ref<Fence> owed_wait_ GUARDED_BY(mutex_);
  /// The id of the stream that it last followed, and the command there.
  std::pair<std::uint64_t, Sequence> followed_ GUARDED_BY(mutex_);
  std::unique_ptr<Batcher> batcher_ GUARDED_BY(mutex_);
  Ref<Fence> batch_end_ GUARDED_BY(mutex_);  ///< What fence() gives while work is gathered.
  std::vector<std::weak_ptr<UseEnd>> open_ends_ GUARDED_BY(mutex_);  ///< Those with no fence yet.
  bool next_goes_alone_ GUARDED_BY(mutex_) = false;
  Ref<Fence> start_;  ///< A start that has yet to be placed. Only the thread that issues uses it.
  // These change under the lock.
  std::atomic<bool> gathering_{false};
  std::atomic<bool> watched_{false};  ///< By the timer.
  std::atomic<std::uint64_t> due_at_{0};

  Mutex kernels_mutex_;
  std::vector<RecentKernel> recent_kernels_ GUARDED_BY(kernels_mutex_);
};

/// A point in a stream that the host can poll and other streams can wait for. Thread-safe.
class Fence final : public Mark {
 public:
  Stream& stream() const noexcept { return *stream_; }
  Sequence sequence() const noexcept { return sequence_.load(std::memory_order_relaxed); }
  /// The last command that is wholly ahead of it, which may be later than the one that it was made
  /// for. A stream passes its fences in this order. Valid after hasten().
  Sequence position() const noexcept { return covers_; }
  /// For a fence that has been passed.
  CUevent handle() const noexcept { return same_as_ ? same_as_->event_ : event_; }

  /// For a start: the host's time before which its work cannot have begun, or zero. An idle GPU
  /// stamps the fence while the host is still inside the call that launches that work.
  std::uint64_t work_issued_at() const noexcept { return work_issued_at_; }

  /// For a timed fence that has been passed: the host's time before which it cannot have been.
  std::uint64_t earliest_time() const noexcept {
    return same_as_ ? same_as_->earliest_time() : std::max(made_at_, recorded_at_);
  }

  bool known_done() const noexcept {
    return stream_->has_passed(sequence()) || done_.load(std::memory_order_acquire);
  }
  /// Fails once the device has faulted or been reset. It leaves gathered work to the timer.
  Progress poll() noexcept;
  /// Submits the work ahead of it, if that is still gathered.
  void hasten() noexcept;
  /// Does so, and then polls, spinning and then sleeping, until it is no longer pending.
  Progress settle() noexcept;
  /// The same, but throws if it failed.
  void wait();

 private:
  friend class Stream;

  enum class State : std::uint8_t {
    gathered,
    overdue,  ///< It could not be recorded, as during the application's capture of the stream.
    recorded,
  };

  Fence(std::shared_ptr<Stream> stream, Sequence sequence, Timing timing) noexcept;
  ~Fence() override;

  State state() const noexcept { return state_.load(std::memory_order_acquire); }
  CUresult record_if_overdue() noexcept;

  // These need a Scope and the stream's lock.
  CUresult try_record(CUstream stream) noexcept;
  bool is_timed() const noexcept override { return timing_ == Timing::on; }
  void record(CUstream stream) noexcept override { try_record(stream); }
  void note_work_issued() noexcept override;
  CUevent prepare_event() override;
  void note_recorded() noexcept override;

  std::shared_ptr<Stream> stream_;
  std::atomic<Sequence> sequence_;
  Timing timing_;
  std::uint64_t made_at_;  ///< If it is timed.
  std::atomic<State> state_{State::gathered};
  std::atomic<bool> done_{false};
  std::atomic<std::uint64_t> work_issued_at_{0};
  // These do not change once it is recorded.
  Sequence covers_;  ///< The last command that is wholly ahead of this fence.
  CUevent event_ = nullptr;
  Ref<Fence> same_as_;             ///< For a start, the end whose event it may share.
  std::uint64_t recorded_at_ = 0;  ///< If it is timed.
};

/// Where a stream's last use of something ends. The stream's lock guards it.
struct UseEnd {
  Sequence sequence = 0;
  Ref<Fence> fence;
};

}  // namespace culvert::cuda
