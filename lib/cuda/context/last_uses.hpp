#pragma once

#include <memory>
#include <vector>

#include "lib/cuda/context/stream.hpp"

namespace culvert::cuda {

using Fences = std::vector<Ref<Fence>>;

/// The last command of each stream that used something. Its owner supplies the lock.
class LastUses {
 public:
  /// Notes a use by the command being issued.
  void note(Stream& stream) { note(stream, stream.next()); }
  void note(Stream& stream, Sequence sequence);
  /// The same, for what is worth a CUDA event when its stream goes on to other work. Its use is
  /// then seen to end, however long that work takes.
  void note_and_mark(Stream& stream);
  /// Notes that anything in the stream, now or later, may be a use.
  void note_for_good(Stream& stream) { note(stream, UINT64_MAX); }

  bool empty() const noexcept { return uses_.empty(); }
  /// Whether no other stream has one that may be unfinished. Asks nothing of CUDA.
  bool are_only_in(const Stream& stream) const noexcept;
  /// Fences behind the uses that may not have finished. If no fence can be made, it waits instead.
  Fences unfinished() const noexcept;

 private:
  struct Use {
    std::shared_ptr<Stream> stream;
    Sequence sequence;
    std::shared_ptr<UseEnd> end;
  };

  Use& use_by(Stream& stream);

  std::vector<Use> uses_;
};

/// Keeps the uses of pooled memory behind those of its earlier holders, whose commands may still be
/// running. Its owner supplies the lock.
class UseOrder {
 public:
  explicit UseOrder(bool marks_ends) : marks_ends_(marks_ends) {}

  /// Whether its fences may lie well ahead of those of memory that was released earlier.
  bool marks_ends() const noexcept { return marks_ends_; }
  /// Orders the command being issued after whatever the memory waits for, and notes the use.
  void use_in(Stream& stream);
  LastUses& uses() noexcept { return uses_; }

  /// Makes the next holder wait for this one's uses.
  void end_lease() noexcept;

  // These are for after that.

  /// One of the fences that the memory waits for, or null if there is none. Asks nothing of CUDA.
  Ref<Fence> last_awaited() const noexcept { return awaited_.empty() ? nullptr : awaited_.back(); }
  /// Polls that fence, and forgets it if it is no longer pending.
  bool drop_last_if_passed() noexcept;
  /// Whether nothing is using the memory but, at most, commands of `stream`.
  bool awaits_only(const Stream* stream) const noexcept;

 private:
  bool marks_ends_;
  Fences awaited_;
  LastUses uses_;
};

}  // namespace culvert::cuda
