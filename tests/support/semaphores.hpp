#pragma once

#include "tests/support/fixture.hpp"

namespace culvert::test {

template <>
inline cl_int release(cl_semaphore_khr handle) {
  return EXTENSION(clReleaseSemaphoreKHR)(handle);
}

using Semaphore = Owned<cl_semaphore_khr>;
using Properties = std::vector<cl_properties>;

/// The whole list for a binary semaphore.
inline Properties binary(Properties more = {}) {
  more.insert(more.end(), {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0});
  return more;
}

inline Semaphore make_semaphore(cl_context context, Properties more = {}) {
  return create(EXTENSION(clCreateSemaphoreWithPropertiesKHR), context,
                binary(std::move(more)).data());
}

inline Event signal(cl_command_queue queue, cl_semaphore_khr semaphore, cl_event after = nullptr) {
  Event event;
  check(EXTENSION(clEnqueueSignalSemaphoresKHR)(queue, 1, &semaphore, nullptr, after ? 1 : 0,
                                                after ? &after : nullptr, event.out()));
  return event;
}

inline Event wait(cl_command_queue queue, cl_semaphore_khr semaphore, cl_event after = nullptr) {
  Event event;
  check(EXTENSION(clEnqueueWaitSemaphoresKHR)(queue, 1, &semaphore, nullptr, after ? 1 : 0,
                                              after ? &after : nullptr, event.out()));
  return event;
}

}  // namespace culvert::test
