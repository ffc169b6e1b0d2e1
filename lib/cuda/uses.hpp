#pragma once

#include <memory>
#include <vector>

#include "lib/cuda/stream.hpp"

namespace culvert::cuda {

using Fences = std::vector<Ref<Fence>>;

/// Drops the fences that are no longer pending, and says whether that was all of them.
bool drop_passed(Fences& fences) noexcept;

/// The last command of each stream that used something. Its owner supplies the lock.
class Uses {
 public:
  /// Notes a use by the command being issued.
  void note(Stream& stream) { note(stream, stream.next()); }
  void note(Stream& stream, Sequence sequence);
  /// Notes that anything in the stream, now or later, may be a use.
  void note_for_good(Stream& stream) { note(stream, UINT64_MAX); }

  /// Fences behind the uses that may not have finished. If no fence can be made, it waits instead.
  Fences unfinished() const noexcept;

 private:
  struct Use {
    std::shared_ptr<Stream> stream;
    Sequence sequence;
  };
  std::vector<Use> uses_;
};

}  // namespace culvert::cuda
