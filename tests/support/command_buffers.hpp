#pragma once

#include "tests/support/fixture.hpp"

// After our own headers, which select the version of OpenCL.
#include "culvert/cl_command_buffer.h"

namespace culvert::test {

/// The functions of cl_khr_command_buffer and its mutable dispatch.
inline const culvert_command_buffer_functions& khr() {
  static const auto functions = culvert_find_command_buffer_functions(platform());
  return functions;
}

template <>
inline cl_int release(cl_command_buffer_khr handle) {
  return khr().clReleaseCommandBufferKHR(handle);
}

}  // namespace culvert::test
