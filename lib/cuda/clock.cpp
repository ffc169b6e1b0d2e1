#include "lib/cuda/clock.hpp"

#include <algorithm>
#include <cmath>

#include "lib/support/backoff.hpp"

namespace culvert::cuda {
namespace {

constexpr std::uint64_t kAnchorLife = 1'000'000'000;
constexpr std::uint64_t kRetryAfter = 10'000'000;
constexpr std::uint64_t kPatience = 200'000;
/// Up to this many nanoseconds, CUDA's float is exact to a quarter of a microsecond.
constexpr std::int64_t kExactDistance = 4'000'000'000;

std::int64_t distance(const Fence& from, const Fence& to) {
  // A fence is known to be passed a moment before its event is, if a later one was seen first.
  driver().cuEventSynchronize(to.handle());
  float milliseconds = 0;
  driver().cuEventElapsedTime(&milliseconds, from.handle(), to.handle());
  return std::llround(static_cast<double>(milliseconds) * 1e6);
}

}  // namespace

std::shared_ptr<const Anchor> Clock::anchor() {
  const std::lock_guard lock(mutex_);
  if (!anchor_ || host_time() >= renew_at_) renew();
  return anchor_;
}

void Clock::renew() {
  const Context::Scope scope(context_);
  if (!stream_) stream_ = Stream::create(context_, Priority::high);
  const std::uint64_t before = host_time();
  const Ref<Fence> fence = stream_->fence(stream_->commit(), Timing::on);
  if (!anchor_) fence->wait();
  // Streams share hardware queues, so even this idle one can be stuck behind a kernel.
  while (fence->poll() != Progress::done) {
    if (host_time() - before > kPatience) {
      renew_at_ = before + kRetryAfter;
      return;
    }
  }
  const std::uint64_t after = host_time();
  // Follow on from the last anchor, so that times stay in order, as far as the host's clock allows.
  const std::uint64_t expected =
      anchor_ ? anchor_->host_time + distance(*anchor_->fence, *fence) : after;
  anchor_ = std::make_shared<Anchor>(Anchor{fence, std::clamp(expected, before, after)});
  renew_at_ = after + kAnchorLife;
}

void Clock::rest() noexcept {
  const std::lock_guard lock(mutex_);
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
  return {anchor.host_time + to_start, anchor.host_time + to_end};
}

}  // namespace culvert::cuda
