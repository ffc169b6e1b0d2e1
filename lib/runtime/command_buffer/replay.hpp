#pragma once

#include <memory>
#include <vector>

#include "lib/runtime/kernel/dispatch.hpp"

namespace culvert::runtime {

/// A recorded command: a transfer, a kernel or, if it is neither, a barrier.
struct Recorded {
  std::shared_ptr<Operation> transfer;
  std::shared_ptr<const Dispatch> dispatch;
  std::vector<std::size_t> after;  ///< The earlier commands that it waits for, each named once.
};

class KernelRun;

/// A command buffer's commands as they were at one moment, ready to be submitted as one command.
/// Each run of consecutive kernels is a CUDA graph; transfers and kernels that print go between the
/// graphs in the stream. It never changes, so an update cannot reach an enqueue that is still held.
class Replay {
 public:
  /// Shares the graphs of `previous`, which had the same commands before an update.
  Replay(std::vector<Recorded> commands, const Replay* previous);
  ~Replay();

  /// Thread-safe.
  void submit(Submission& submission) const;

 private:
  std::vector<Recorded> commands_;
  std::vector<KernelRun> runs_;  ///< Destroyed first, while their kernels are still loaded.
};

}  // namespace culvert::runtime
