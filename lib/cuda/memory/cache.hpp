#pragma once

#include <atomic>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "lib/cuda/memory/allocation.hpp"
#include "lib/support/mutex.hpp"

namespace culvert::cuda {

/// Released allocations. One is busy while commands may still be using it, and idle after that.
/// Idle ones are kept for reuse up to a limit, since allocating takes from 0.1 to many
/// milliseconds. Thread-safe.
class Cache {
 public:
  explicit Cache(std::size_t limit) : limit_(limit) {}

  std::size_t busy_bytes() const noexcept { return busy_bytes_; }
  std::size_t evicted_bytes() const noexcept { return evicted_bytes_; }
  /// Of all allocations, here or leased.
  std::size_t allocated_bytes() const noexcept { return allocated_bytes_; }
  /// Of those whose free waits for kernels.
  std::size_t plain_bytes() const noexcept { return plain_bytes_; }
  bool empty() const noexcept { return bytes_ == 0; }
  /// Whether something must go back to CUDA, now or once it is idle.
  bool is_over_limit() const noexcept { return bytes_ + surplus_bytes_ > limit_; }
  /// Whether so much is left for free_one_evicted() that it cannot wait for the GPU to be idle.
  bool must_free_evicted() const noexcept { return evicted_bytes_ > limit_ / 4; }

  /// An allocation that is idle or, given `stream`, that only that stream may be using; or null.
  std::unique_ptr<Allocation> take(const Request& request, const Stream* stream);
  void put(std::unique_ptr<Allocation> allocation) noexcept;

  /// Whether the host is so far ahead that it should wait for busy memory before it takes `size`
  /// bytes more from CUDA.
  bool should_wait_before(std::size_t size);
  void note_new_allocation(const Allocation& allocation);
  /// Waits for the busy allocation that was released first, and returns false if there is none to
  /// wait for. A stream that may be waiting for the host gets a second, and is then passed over.
  /// With `any_may_wait`, that is every stream.
  bool wait_for_oldest(bool any_may_wait = false);

  // These evict idle allocations, the oldest first. They never wait for a kernel, so those whose
  // free would are left for free_one_evicted().

  void shrink_to(std::size_t bytes) noexcept;
  /// Unless the GPU is idle, what could not be freed now may as well stay useful.
  void expire(std::uint64_t released_before, bool gpu_is_idle) noexcept;

  /// Frees one of those, which waits for every running kernel. Returns false if there is none.
  bool free_one_evicted() noexcept;

 private:
  /// By the time of release, which is made unique.
  using Allocations = std::map<std::uint64_t, std::unique_ptr<Allocation>>;

  /// Allocations that can be found by age and by size.
  class Shelf {
   public:
    Allocations& by_age() noexcept { return by_age_; }
    /// The keys of those whose fences need not pass in the order of their release.
    const std::set<std::uint64_t>& marked() const noexcept { return marked_; }
    void add(Allocations::node_type entry) noexcept;
    Allocations::node_type remove(Allocations::iterator entry) noexcept;
    /// The smallest that serves `request` with at most `surplus` bytes to spare, or the end.
    Allocations::iterator find(const Request& request, std::size_t surplus);

   private:
    Allocations by_age_;
    std::set<std::pair<Request, std::uint64_t>> by_size_;
    std::set<std::uint64_t> marked_;
  };

  void shelve(Allocations::node_type entry) noexcept REQUIRES(mutex_);
  Allocations::node_type unshelve(Shelf& shelf, Allocations::iterator entry) noexcept
      REQUIRES(mutex_);
  std::unique_ptr<Allocation> take_from(Shelf& shelf, const Request& request, const Stream* stream)
      REQUIRES(mutex_);
  void find_idle() noexcept REQUIRES(mutex_);
  void evict(Allocations::iterator entry, Allocations& to_free) noexcept REQUIRES(mutex_);
  void free(Allocations& allocations) noexcept;

  const std::size_t limit_;
  std::atomic<std::size_t> bytes_{0};  ///< Of all that is here, until CUDA has it back.
  std::atomic<std::size_t> busy_bytes_{0};
  std::atomic<std::size_t> evicted_bytes_{0};
  std::atomic<std::size_t> allocated_bytes_{0};
  std::atomic<std::size_t> plain_bytes_{0};
  std::atomic<std::size_t> surplus_bytes_{0};  ///< Of the allocations that are leased.

  /// Held while memory is unmapped, so that whoever evicts next finds that memory free.
  Mutex evicting_mutex_;
  Mutex mutex_;
  Shelf idle_ GUARDED_BY(mutex_);
  std::size_t idle_bytes_ GUARDED_BY(mutex_) = 0;
  /// The keys of those that became idle since the last shrink, and are larger than the limit.
  std::vector<std::uint64_t> oversize_ GUARDED_BY(mutex_);
  /// By a stream that each waits for. Fences pass in order, so of those that are not marked
  /// only the oldest need be polled.
  std::unordered_map<const Stream*, Shelf> busy_ GUARDED_BY(mutex_);
  std::set<std::uint64_t> given_up_ GUARDED_BY(mutex_);  ///< The keys of busy ones.
  Allocations evicted_ GUARDED_BY(mutex_);
  std::uint64_t last_release_ GUARDED_BY(mutex_) = 0;
  /// What has been taken from CUDA since the busy memory last was within its bound.
  std::size_t growth_ GUARDED_BY(mutex_) = 0;
};

}  // namespace culvert::cuda
