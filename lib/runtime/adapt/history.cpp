#include "lib/runtime/adapt/history.hpp"

#include <algorithm>

#include "lib/binary/codec.hpp"
#include "lib/compiler_client/cache.hpp"

namespace culvert::runtime::adapt {
namespace {

/// After so many comparisons, a variant is faster if all are below one ratio, and not faster if all
/// are above another.
struct EarlyVerdict {
  std::size_t comparisons;
  Ratio all_below;
  Ratio all_above;
};
constexpr EarlyVerdict kEarlyVerdicts[] = {{2, 0, 1100}, {3, 800, 1030}, {4, 940, 990}};

/// From this many on, a variant must win by this much in the middle, and lose at most a quarter.
constexpr std::size_t kUsualComparisons = 7;
constexpr Ratio kLeastGain = 970;
/// A verdict lasts, and a late host or another process spoils some timings. So a variant that wins
/// in the middle, but has lost too often, goes on until it has had this many.
constexpr std::size_t kMostComparisons = 16;

}  // namespace

Ratio median(std::span<const Ratio> comparisons) {
  std::vector<Ratio> sorted(comparisons.begin(), comparisons.end());
  std::ranges::sort(sorted);
  return sorted.empty() ? kEven : sorted[sorted.size() / 2];
}

Verdict judge(std::span<const Ratio> comparisons) {
  for (const auto& [needed, all_below, all_above] : kEarlyVerdicts) {
    if (comparisons.size() < needed) return Verdict::open;
    if (std::ranges::max(comparisons) < all_below) return Verdict::faster;
    if (std::ranges::min(comparisons) > all_above) return Verdict::not_faster;
  }
  if (comparisons.size() < kUsualComparisons) return Verdict::open;
  if (median(comparisons) > kLeastGain) return Verdict::not_faster;
  const auto lost = std::ranges::count_if(comparisons, [](Ratio each) { return each >= kEven; });
  if (static_cast<std::size_t>(lost) <= comparisons.size() / 4) return Verdict::faster;
  return comparisons.size() < kMostComparisons ? Verdict::open : Verdict::not_faster;
}

History find_history(const std::string& key) {
  History history;
  if (!settings().kernel_cache) return history;
  if (const auto bytes = compiler_client::Cache().find_bytes(key)) {
    binary::Decoder{*bytes}(history).finish();
  }
  return history;
}

void store_history(const std::string& key, const History& history) {
  if (!settings().kernel_cache) return;
  compiler_client::Cache().store_bytes(key, binary::Encoder()(history).take());
}

}  // namespace culvert::runtime::adapt
