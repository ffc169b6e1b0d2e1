#include "lib/support/backoff.hpp"

#include <algorithm>
#include <thread>

#include "lib/support/recent_waits.hpp"
#include "lib/support/settings.hpp"

namespace culvert {
namespace {

constexpr std::uint64_t kYieldAfter = 30'000;
constexpr std::uint64_t kLinger = 200'000;
constexpr std::uint64_t kShortestNap = 1'000;
constexpr std::uint64_t kLongestNap = 4'000'000;
constexpr std::uint64_t kNapShare = 64;

thread_local RecentWaits recent_waits;

bool is_short(std::uint64_t waited) noexcept {
  return waited / 1000 < settings().spin_microseconds;
}

bool keep_spinning(std::uint64_t waited) noexcept {
  if (!is_short(waited)) return false;
  // The thread that we wait for may need this very core.
  if (waited > kYieldAfter) std::this_thread::yield();
  return true;
}

}  // namespace

std::uint64_t host_time() noexcept {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

std::chrono::nanoseconds Backoff::next_nap() const noexcept {
  const std::uint64_t waited = host_time() - start_;
  if (keep_spinning(waited)) return {};
  return std::chrono::nanoseconds(std::clamp(waited / kNapShare, kShortestNap, kLongestNap));
}

void Backoff::pause() const noexcept {
  std::this_thread::sleep_for(next_nap());
}

void Backoff::pause_attentively() const noexcept {
  const std::chrono::nanoseconds usual = next_nap();
  if (usual.count() == 0) return;
  const std::chrono::nanoseconds nap = recent_waits.limit(usual, host_time() - start_);
  if (nap.count() == 0) std::this_thread::yield();
  std::this_thread::sleep_for(nap);
}

void Backoff::remember() const noexcept {
  const std::uint64_t waited = host_time() - start_;
  if (!is_short(waited) && settings().spin_microseconds != 0) recent_waits.note(waited);
}

bool keep_lingering(std::uint64_t since) noexcept {
  const std::uint64_t waited = host_time() - since;
  return waited < kLinger && keep_spinning(waited);
}

}  // namespace culvert
