#include "lib/runtime/memory/loan.hpp"

namespace culvert::runtime {

Loan::Loan(Context& context, std::size_t device_index, Lender lender, const cuda::Place& place)
    : context_(context), device_index_(device_index), lender_(lender) {
  move_to(place);
}

void Loan::require_device(std::size_t device_index) const {
  require(device_index == device_index_, CL_INVALID_COMMAND_QUEUE,
          "the shared memory belongs to device {} of the context, and the queue to device {}",
          device_index_, device_index);
}

cuda::Place Loan::use(Submission& submission) {
  require_device(submission.device_index());
  const std::lock_guard lock(mutex_);
  require(place_.address != 0 || place_.array != nullptr, CL_INVALID_OPERATION,
          "a memory object is used before clEnqueueAcquireGLObjects, or after its release");
  uses_.note(submission.stream());
  return place_;
}

cuda::Fences Loan::unfinished_uses() {
  const std::lock_guard lock(mutex_);
  return uses_.unfinished();
}

cuda::Views Loan::move_to(const cuda::Place& place) noexcept {
  const std::lock_guard lock(mutex_);
  place_ = place;
  return std::exchange(views_, cuda::Views::of_array(place.array));
}

void Loan::note_use(cuda::Stream& stream) {
  const std::lock_guard lock(mutex_);
  uses_.note(stream);
}

}  // namespace culvert::runtime
