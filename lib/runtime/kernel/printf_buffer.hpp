#pragma once

#include <memory>

#include "lib/binary/program.hpp"
#include "lib/runtime/queue/operation.hpp"

namespace culvert::runtime {

/// The device memory that one command prints to.
class PrintfBuffer {
 public:
  /// Issues what makes it empty.
  explicit PrintfBuffer(Submission& submission);

  CUdeviceptr address() const noexcept { return block_->address(); }

  /// Has the records written to standard output before the command completes.
  void print_afterwards(Submission& submission,
                        std::shared_ptr<const binary::Executable> executable);

 private:
  std::shared_ptr<cuda::Block> block_;
};

}  // namespace culvert::runtime
