#include "lib/runtime/memory/map_area.hpp"

namespace culvert::runtime {
namespace {

/// Pinning takes longer than the transfer that it speeds up, and the machine cannot take it back.
constexpr std::size_t kLargestPinned = std::size_t{2} << 30;

}  // namespace

MapArea::MapArea(Context& context, std::size_t size, std::size_t offset) {
  constexpr std::size_t kAlignment = Device::kBaseAlignment;
  const std::size_t skew = offset % kAlignment;
  if (size <= kLargestPinned) {
    or_log([&] { pinned_ = context.pinned_memory().acquire(skew + size); });
  }
  if (pinned_) {
    place_ = {cuda::Place::Kind::pinned, pinned_.address() + skew};
    return;
  }
  pageable_ = std::make_unique_for_overwrite<std::byte[]>(kAlignment + skew + size);
  place_ = cuda::pageable_place(pageable_.get());
  place_ = place_.moved(kAlignment - place_.address % kAlignment + skew);
}

cuda::Place MapArea::use(Submission& submission) {
  const std::lock_guard lock(mutex_);
  if (pinned_) pinned_.use_in(submission.stream());
  return place_;
}

}  // namespace culvert::runtime
