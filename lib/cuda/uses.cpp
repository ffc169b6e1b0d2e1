#include "lib/cuda/uses.hpp"

#include <algorithm>

namespace culvert::cuda {

bool drop_passed(Fences& fences) noexcept {
  std::erase_if(fences, [](const Ref<Fence>& fence) { return fence->poll() != Progress::pending; });
  return fences.empty();
}

void Uses::note(Stream& stream, Sequence sequence) {
  for (Use& use : uses_) {
    if (use.stream.get() == &stream) {
      use.sequence = std::max(use.sequence, sequence);
      return;
    }
  }
  std::erase_if(uses_, [](const Use& use) { return use.stream->has_passed(use.sequence); });
  uses_.push_back({stream.shared_from_this(), sequence});
}

Fences Uses::unfinished() const noexcept {
  Fences fences;
  for (const auto& [stream, sequence] : uses_) {
    if (stream->poll(sequence) != Progress::pending) continue;
    const Sequence last = std::min(sequence, stream->next());
    if (!or_log([&] { fences.push_back(stream->fence(last)); })) stream->drain();
  }
  return fences;
}

}  // namespace culvert::cuda
