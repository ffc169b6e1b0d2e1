#include "lib/cuda/context/last_uses.hpp"

#include <algorithm>
#include <utility>

namespace culvert::cuda {

LastUses::Use& LastUses::use_by(Stream& stream) {
  for (Use& use : uses_) {
    if (use.stream.get() == &stream) return use;
  }
  std::erase_if(uses_, [](const Use& use) { return use.stream->has_passed(use.sequence); });
  return uses_.emplace_back(Use{.stream = stream.shared_from_this(), .sequence = 0});
}

void LastUses::note(Stream& stream, Sequence sequence) {
  Use& use = use_by(stream);
  use.sequence = std::max(use.sequence, sequence);
}

void LastUses::note_and_mark(Stream& stream) {
  note(stream);
  std::shared_ptr<UseEnd>& end = use_by(stream).end;
  if (!end) end = std::make_shared<UseEnd>();
  stream.mark_when_passed_on(end);
}

bool LastUses::are_only_in(const Stream& stream) const noexcept {
  return std::ranges::all_of(uses_, [&](const Use& use) {
    return use.stream.get() == &stream || use.stream->has_passed(use.sequence);
  });
}

Fences LastUses::unfinished() const noexcept {
  Fences fences;
  for (const auto& [stream, sequence, end] : uses_) {
    if (stream->poll(sequence) != Progress::pending) continue;
    const Sequence last = std::min(sequence, stream->next());
    const Ref<Fence> mark = end ? stream->fence_of(*end, sequence) : nullptr;
    if (!or_log([&] { fences.push_back(mark ? mark : stream->fence(last)); })) stream->drain();
  }
  return fences;
}

void UseOrder::use_in(Stream& stream) {
  if (!awaited_.empty()) {
    std::erase_if(awaited_, [](const Ref<Fence>& fence) { return fence->known_done(); });
    for (const Ref<Fence>& fence : awaited_) stream.wait_for(*fence);
  }
  marks_ends_ ? uses_.note_and_mark(stream) : uses_.note(stream);
}

void UseOrder::end_lease() noexcept {
  // Any use came after the awaited fences, so they matter only if there was none.
  if (!uses_.empty()) awaited_ = std::exchange(uses_, {}).unfinished();
}

bool UseOrder::drop_last_if_passed() noexcept {
  if (awaited_.back()->poll() == Progress::pending) return false;
  awaited_.pop_back();
  return true;
}

bool UseOrder::awaits_only(const Stream* stream) const noexcept {
  return std::ranges::all_of(awaited_, [&](const Ref<Fence>& fence) {
    return &fence->stream() == stream || fence->known_done();
  });
}

}  // namespace culvert::cuda
