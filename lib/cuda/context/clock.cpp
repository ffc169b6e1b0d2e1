#include "lib/cuda/context/clock.hpp"

#include <algorithm>
#include <cmath>

#include "lib/support/backoff.hpp"

namespace culvert::cuda {
namespace {

constexpr std::uint64_t kAnchorLife = 1'000'000'000;
constexpr std::uint64_t kPatience = 200'000;
constexpr std::uint64_t kLongestRetry = 10'000'000;
constexpr std::uint64_t kLongestSpin = 10'000'000;
constexpr std::uint64_t kWidestSighting = 30'000;
/// How long before the host can see it a fence may have been stamped.
constexpr std::uint64_t kLag = 2'000;
constexpr int kMostTries = 8;
/// Up to this many nanoseconds, CUDA's float is exact to a quarter of a microsecond.
constexpr std::int64_t kExactDistance = 4'000'000'000;

std::int64_t distance(const Fence& from, const Fence& to) {
  // A fence is known to be passed a moment before its event is, if a later one was seen first.
  driver().cuEventSynchronize(to.handle());
  float milliseconds = 0;
  driver().cuEventElapsedTime(&milliseconds, from.handle(), to.handle());
  return std::llround(static_cast<double>(milliseconds) * 1e6);
}

/// A fence, and the times between which the host saw it pass.
struct Sighting {
  Ref<Fence> fence;
  std::uint64_t before;
  std::uint64_t after = UINT64_MAX;

  /// It is not if this thread lost the processor in between.
  bool is_sharp() const { return after - before <= kWidestSighting; }
};

/// Streams share hardware queues, so even an idle one can be stuck behind a kernel.
Sighting sight(Stream& stream, std::uint64_t patience) {
  const std::uint64_t start = host_time();
  Sighting seen{stream.fence(stream.commit(), Timing::on), start};
  const Backoff backoff;
  for (std::uint64_t asked = start; seen.fence->poll() == Progress::pending; asked = host_time()) {
    seen.before = asked;
    if (asked - start > patience) return seen;
    if (asked - start > kLongestSpin) backoff.pause();
  }
  seen.fence->wait();
  seen.after = host_time();
  return seen;
}

}  // namespace

std::shared_ptr<const Anchor> Clock::anchor() {
  const Lock lock(mutex_);
  if (!anchor_ || host_time() >= renew_at_) renew();
  return anchor_;
}

void Clock::renew() {
  const Context::Scope scope(context_);
  if (!stream_) stream_ = Stream::create(context_, Priority::high);
  Sighting seen = sight(*stream_, anchor_ ? kPatience : UINT64_MAX);
  for (int tries = 1; !anchor_ && !seen.is_sharp() && tries < kMostTries; ++tries) {
    seen = sight(*stream_, UINT64_MAX);
  }
  if (anchor_ && !seen.is_sharp()) {
    // After a pause, when the clocks have drifted most, the GPU may only have been slow to wake.
    renew_at_ = host_time() + retry_after_;
    retry_after_ = std::min(2 * retry_after_ + kPatience, kLongestRetry);
    return;
  }
  // Follow on from the last anchor, so that times stay in order, as far as the host's clock allows.
  const std::uint64_t expected =
      anchor_ ? anchor_->host_time + anchor_->drift + distance(*anchor_->fence, *seen.fence)
              : seen.before;
  const std::uint64_t time = std::clamp(expected, seen.before - kLag, seen.after);
  anchor_ = std::make_shared<Anchor>(seen.fence, time);
  renew_at_ = seen.after + kAnchorLife;
  retry_after_ = 0;
}

void Clock::rest() noexcept {
  const Lock lock(mutex_);
  anchor_.reset();
  stream_.reset();
}

Interval Clock::locate(const Anchor& anchor, const Fence& start, const Fence& end) {
  const Context::Scope scope(end.stream().context());
  const std::int64_t to_start = distance(*anchor.fence, start);
  // Rounding both ends alike keeps neighbours in order; far from the anchor it would cost the
  // duration its precision.
  const std::int64_t to_end =
      to_start < kExactDistance ? distance(*anchor.fence, end) : to_start + distance(start, end);
  // No fence is reached before it is made. Moving only the start there would shorten the interval.
  const std::uint64_t seeming_start = anchor.host_time + to_start;
  const std::uint64_t least =
      start.earliest_time() - std::min(start.earliest_time(), seeming_start);
  std::uint64_t drift = anchor.drift;
  while (drift < least && !anchor.drift.compare_exchange_weak(drift, least)) {
  }
  const std::uint64_t origin = anchor.host_time + std::max(drift, least);
  return {origin + to_start, origin + to_end};
}

}  // namespace culvert::cuda
