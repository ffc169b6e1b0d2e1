#pragma once

#include "benchmarks/worker/session.hpp"

namespace culvert::benchmark {

/// The smallest kernel that leaves evidence: each launch adds one to a word, which is then checked.
/// It calls the C API, so that the bindings add nothing to the time.
class Counter {
 public:
  Counter() { kernel_.setArg(0, buffer_); }

  void launch(const cl::CommandQueue& queue, cl_event* event = nullptr, cl_event after = nullptr) {
    const std::size_t one = 1;
    check(clEnqueueNDRangeKernel(queue(), kernel_(), 1, nullptr, &one, &one, after ? 1 : 0,
                                 after ? &after : nullptr, event));
    ++expected_;
  }

  /// For launches of kernel() made in another way.
  void expect_more(cl_uint launches) { expected_ += launches; }
  const cl::Kernel& kernel() const { return kernel_; }

  /// Checks the count, and hands on the measurement that it vouches for.
  double vouch(double measurement) const {
    expect_equal(download<cl_uint>(buffer_).front(), expected_, "the count of launches");
    return measurement;
  }

 private:
  cl::Buffer buffer_ = filled_buffer(sizeof(cl_uint), 0);
  cl::Kernel kernel_ = make_kernel("overheads", "count");
  cl_uint expected_ = 0;
};

}  // namespace culvert::benchmark
