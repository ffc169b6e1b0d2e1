#pragma once

#include <chrono>
#include <cstdint>

namespace culvert {

/// Nanoseconds on the clock that every time in the driver is given in.
std::uint64_t host_time() noexcept;

/// Paces a thread that polls. It spins at first, since most waits are short and waking costs tens
/// of microseconds. Then it naps for a small share of the time waited so far, so that a long wait
/// costs almost no processor time and ends late by under 2%.
class Backoff {
 public:
  /// How long to sleep before the next poll: zero while spinning.
  std::chrono::nanoseconds next_nap() const noexcept;
  void pause() const noexcept;

  /// As pause(), but it stays awake for the moments at which this thread's last waits ended.
  void pause_attentively() const noexcept;
  /// Says that an attentive wait is over.
  void remember() const noexcept;

 private:
  std::uint64_t start_ = host_time();
};

/// Whether a thread that ran out of work at `since` should go on looking for more before it sleeps.
bool keep_lingering(std::uint64_t since) noexcept;

/// Polls for a moment, as a thread does before it sleeps on a condition variable.
template <typename Predicate>
void linger(const Predicate& done) {
  const std::uint64_t since = host_time();
  while (!done() && keep_lingering(since)) {
  }
}

}  // namespace culvert
