#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "lib/cuda/context/stream.hpp"
#include "lib/support/mutex.hpp"

namespace culvert::cuda {

/// A timed fence whose moment is known on the host's clock.
struct Anchor {
  Ref<Fence> fence;
  std::uint64_t host_time = 0;
  /// How far the GPU's clock has since been seen to fall behind the host's.
  mutable std::atomic<std::uint64_t> drift{0};
};

struct Interval {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Gives timed fences their place on the host's clock. CUDA tells only the distance between two, as
/// a float that after a day is exact to 8 ms, so each is measured from an anchor that is close by.
class Clock {
 public:
  explicit Clock(Context& context) : context_(context) {}

  /// An anchor for fences that are about to be made. Only the first call waits for the GPU.
  std::shared_ptr<const Anchor> anchor();
  /// Lets go of the anchor and its stream.
  void rest() noexcept;

  /// When two passed fences of one stream were reached. A second call may move both a little.
  static Interval locate(const Anchor& anchor, const Fence& start, const Fence& end);

 private:
  void renew() REQUIRES(mutex_);

  Context& context_;
  Mutex mutex_;
  std::shared_ptr<Stream> stream_ GUARDED_BY(mutex_);
  std::shared_ptr<const Anchor> anchor_ GUARDED_BY(mutex_);
  std::uint64_t renew_at_ GUARDED_BY(mutex_) = 0;
  std::uint64_t retry_after_ GUARDED_BY(mutex_) = 0;
};

}  // namespace culvert::cuda
