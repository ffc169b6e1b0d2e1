#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace culvert {

/// How long a thread's last few long waits took, in nanoseconds. A program that iterates waits for
/// the same time again and again, so a thread that is awake for those moments alone loses nothing
/// by sleeping through the rest. Not thread-safe.
class RecentWaits {
 public:
  void note(std::uint64_t length) noexcept;

  /// Cuts short a nap that would reach a likely end of the wait. Near one, the answer is zero.
  std::chrono::nanoseconds limit(std::chrono::nanoseconds nap, std::uint64_t waited) const noexcept;

 private:
  std::array<std::uint64_t, 4> lengths_{};  ///< The latest first. Zero where there is none yet.
};

}  // namespace culvert
