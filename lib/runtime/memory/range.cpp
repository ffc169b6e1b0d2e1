#include "lib/runtime/memory/range.hpp"

#include <algorithm>

namespace culvert::runtime {

std::vector<RangeMap::Run> RangeMap::runs(Range range) const {
  std::vector<Run> found;
  auto run = std::prev(starts_.upper_bound(range.offset));
  for (std::size_t at = range.offset; at < range.end();) {
    const Bits bits = run->second;
    const std::size_t end = std::min(++run == starts_.end() ? size_ : run->first, range.end());
    found.push_back({{at, end - at}, bits});
    at = end;
  }
  return found;
}

void RangeMap::set(Range range, Bits bits) {
  if (range.size == 0) return;
  // Both insertions come first, so that a failed one leaves every byte's bits as they were.
  const auto split = [&](std::size_t at) {
    return starts_.try_emplace(at, std::prev(starts_.upper_bound(at))->second).first;
  };
  const auto after = range.end() < size_ ? split(range.end()) : starts_.end();
  const auto first = split(range.offset);
  first->second = bits;
  starts_.erase(std::next(first), after);
  if (after != starts_.end() && after->second == bits) starts_.erase(after);
  if (first != starts_.begin() && std::prev(first)->second == bits) starts_.erase(first);
}

}  // namespace culvert::runtime
