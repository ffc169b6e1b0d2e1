#include "lib/support/recent_waits.hpp"

#include <algorithm>

namespace culvert {
namespace {

/// What the kernel's timer slack and waking a core can add to a nap.
constexpr std::uint64_t kWaking = 150'000;
constexpr std::uint64_t kLongestLead = 4'000'000;
constexpr std::uint64_t kLeadShare = 48;

/// The part of a wait in which one that took `length` before is likely to end. It lies mostly
/// before that, since the earlier wait may have overslept.
struct Window {
  explicit Window(std::uint64_t length) {
    const std::uint64_t lead = std::min(length / kLeadShare, kLongestLead) + kWaking;
    if (length <= lead) return;
    start = length - lead;
    end = length + lead / 2;
  }
  bool holds(std::uint64_t time) const { return start <= time && time < end; }

  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

}  // namespace

void RecentWaits::note(std::uint64_t length) noexcept {
  const auto is_alike = [&](std::uint64_t earlier) { return Window(earlier).holds(length); };
  auto* replaced = std::find_if(lengths_.begin(), lengths_.end() - 1, is_alike);
  std::rotate(lengths_.begin(), replaced, replaced + 1);
  lengths_.front() = length;
}

std::chrono::nanoseconds RecentWaits::limit(std::chrono::nanoseconds nap,
                                            std::uint64_t waited) const noexcept {
  for (const std::uint64_t length : lengths_) {
    const Window window(length);
    if (window.holds(waited)) return {};
    if (waited < window.start) nap = std::min(nap, std::chrono::nanoseconds(window.start - waited));
  }
  return nap;
}

}  // namespace culvert
